/** Creating a volume, and opening one with its merger and its prover. */
import { statSync } from 'node:fs';
import { z } from 'zod';
import { ProverClient } from '../../audit/auditor/prover-client';
import type { Prover } from '../../audit/prover/prover';
import { KiB } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { Catalog } from '../../catalog/catalog';
import { datasetIdOf } from '../../chain/identity';
import { isFunctionArn } from '../../cloud/aws/arn';
import { PAYLOAD_SIZES, scalarBlockBytes } from '../../crypto/blocks';
import { isFolder, resolveLocation } from '../../storage/location';
import { overtaken, VolumeLog } from '../../volume/log';
import type { Owner } from '../../volume/owner';
import { Shape } from '../../volume/shape';
import { proverOf } from '../audit';
import { listeningTo } from '../costs/metering';
import { configOf, ownPrefixesOf, proverConfigOf, requireListable, settingsOf } from '../datasets';
import { commitAmendment, createManaged, openManaged } from '../managed';
import { ownerSession } from '../seal';
import { sealOptionsSchema, withOptions } from '../seal-target';
import { requireAsConfigured } from '../settings/configured';
import { blockSizeSchema, nameSchema, parseInput } from '../settings/units';
import type { ProgressOptions, Workspace } from '../workspace';
import { mergerOf } from './mergers';
import type { CreateVolumeOptions, VolumeOptions } from './options';

const DEFAULT_PAYLOAD_BYTES = 64 * KiB;

/** Every commit reads and rewrites the last page of the catalog, which must cost far less than a block. */
const CATALOG_PAGE_BYTES = 4 * KiB;

const createSchema = sealOptionsSchema.pick({ tagStore: true, endpoint: true, region: true, profile: true }).extend({
  name: nameSchema,
  blockSize: z
    .union([z.string(), z.number()])
    .transform((size) => blockSizeSchema.safeParse(size).data ?? 0)
    .refine((size) => PAYLOAD_SIZES.includes(size), 'expected a power of two from 4KiB to 256KiB'),
});

export async function createVolume(
  workspace: Workspace,
  name: string,
  location: string | undefined,
  options: CreateVolumeOptions,
): Promise<void> {
  const configured = configOf(workspace, name);
  const blockSize = options.blockSize ?? configured?.blockSize ?? DEFAULT_PAYLOAD_BYTES;
  const given = parseInput(createSchema, { ...options, name, blockSize }, 'Cannot create the volume');
  if (configured?.stores)
    throw new SafeAuditError('usage', `The configuration makes "${name}" a vault. Choose another name.`);
  const place = location === undefined ? configured?.location : resolveLocation(location);
  if (place === undefined)
    throw new SafeAuditError('usage', `Give a folder or bucket to hold "${name}", as the configuration names none.`);
  if (configured && configured.location !== place) {
    throw new SafeAuditError(
      'usage',
      `The configuration keeps "${name}" in ${configured.location}. Give that location, or choose another name.`,
    );
  }
  const settings = {
    ...withOptions(settingsOf(configured, undefined), place, given),
    kind: 'volume',
    blockBytes: scalarBlockBytes(given.blockSize),
    scheme: 'public',
    // No run may ever be excused from an audit.
    policy: {},
  } as const;
  requireAsConfigured(workspace.config, name, settings);
  ownPrefixesOf(workspace, settings);
  if (!isFolder(place)) await requireListable(workspace, settings);
  else if (statSync(place, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new SafeAuditError(
      'usage',
      `${place} is not a folder. Give the folder or bucket that is to hold the volume.`,
    );
  // The folder comes first, so that one which cannot be made leaves no volume behind.
  if (!(await workspace.home.datasetNames()).includes(name)) await workspace.openStore(settings.data, { create: true });
  await createManaged(workspace, name, settings, options);
}

/** `serve --merge` is a prover too. */
function proverBeside({ merger, prover }: VolumeOptions): string | Prover | undefined {
  return prover ?? (typeof merger === 'string' && !isFunctionArn(merger) ? merger : undefined);
}

/** `merger: true` means a deployment's function, whose ARN stands there instead when the deployment is in use. */
function withConfiguredMerger<Options extends VolumeOptions>(
  options: Options,
  workspace: Workspace,
  name: string,
): Options {
  const merger = configOf(workspace, name)?.merger;
  if (options.merger !== undefined || typeof merger !== 'string') return options;
  return { ...options, merger, prover: options.prover ?? proverConfigOf(workspace, name)?.prover };
}

export async function openLog(
  workspace: Workspace,
  name: string,
  given: VolumeOptions & ProgressOptions = {},
): Promise<VolumeLog> {
  const { heads } = await openManaged(workspace, name, 'volume');
  requireAsConfigured(workspace.config, name, heads.catalog.body.settings);
  const options = withConfiguredMerger(given, workspace, name);
  const { sealer } = await ownerSession(workspace, name, options);
  const { books, settings } = sealer;
  const data = await workspace.openStore(settings.data);
  const { prover, isInProcess } = await proverOf(workspace, books, settings, {
    ...options,
    prover: proverBeside(options),
  });
  const committer = { ...sealer, books: { catalog: new Catalog(books.home, CATALOG_PAGE_BYTES) } };
  const owner: Owner = {
    ...sealer,
    data,
    datasetId: datasetIdOf(books.home.identity, name),
    shape: new Shape(settings.blockBytes),
    merger: await mergerOf(workspace, books.home, data, options),
    prover: new ProverClient(workspace.job && !isInProcess ? listeningTo(prover, workspace.job.meter) : prover, {
      timeoutMs: isInProcess ? Infinity : undefined,
      retryDelayMs: workspace.auditLimits.retryDelayMs,
    }),
    isProverInProcess: isInProcess,
    commit: (base, startedMs, change) =>
      commitAmendment(committer, base, startedMs, (latest) => {
        if (latest.hash !== base.hash) throw overtaken(base);
        return change;
      }),
  };
  return new VolumeLog(owner, heads.catalog);
}
