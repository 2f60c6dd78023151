/** Pricing a real listing, or a dataset that does not exist yet. No object is read. */
import pMap from 'p-map';
import { z } from 'zod';
import { SafeAuditError } from '../../base/errors';
import type { Catalog, CatalogBody, Settings } from '../../catalog/catalog';
import { Rules } from '../../catalog/policy';
import { placesOfStore, storeIndexOf } from '../../catalog/stores';
import { type Estimate, estimateStores, type Holding, type Routine } from '../../cost/estimate';
import { ListingSummary } from '../../cost/listing-summary';
import type { Setup } from '../../cost/model';
import { PRICE_LIST } from '../../cost/price-list';
import { AS_IF_ON_S3 } from '../../cost/prices';
import { LOCAL, type Place } from '../../cost/usage';
import { DEFAULT_BLOCK_BYTES } from '../../crypto/blocks';
import { resolveLocation } from '../../storage/location';
import { isObject } from '../../storage/store';
import { sampleBlocksOf } from '../audit';
import { configOf, datasetNames, ownPrefixesOf, requireListable, settingsOf, storeConfigOf } from '../datasets';
import { unlessHomeNotMade } from '../deployed/client/home';
import { sharedInventory } from '../deployed/costs/billing';
import { notCreated, requireAsConfigured } from '../settings/configured';
import { scheduleSchema } from '../settings/schedule';
import {
  blockSizeSchema,
  choice,
  typedCountSchema,
  parseInput,
  sizeSchema,
  sweepSchema,
  webUrlSchema,
} from '../settings/units';
import type { Workspace } from '../workspace';
import { actorsOf, egressBetween, placeOf, pricesOf, setupOf } from './places';

/** Where only a size is given. */
const TYPICAL_OBJECT_BYTES = 10 * 1024 * 1024;

export interface EstimateOptions {
  /** For a dataset that does not exist: `aws`, `gcp` or `azure`. @default 'aws' */
  readonly cloud?: string;
  /** Its size, such as '10TiB'. */
  readonly size?: string | number;
  /** @default objects of 10 MiB */
  readonly objects?: string | number;
  /** Its storage class. @default the cloud's standard one */
  readonly class?: string;
  /** @default the bucket's, else the one whose prices are listed */
  readonly region?: string;
  readonly endpoint?: string;
  readonly blockSize?: string | number;
  /** @default the configuration's, else 'daily' */
  readonly schedule?: string;
  /** @default the configuration's, else '90d' */
  readonly sweep?: string;
  /** `deployed` beside the data, or from `here`. @default as a known dataset is run now, else deployed */
  readonly runs?: string;
}

export interface EstimateResult extends Estimate {
  /** For a vault, those of its stores, with commas between. */
  readonly location: string | null;
  readonly runs: 'deployed' | 'here';
}

const optionsSchema = z.object({
  cloud: choice('aws', 'gcp', 'azure').optional(),
  size: sizeSchema.optional(),
  objects: typedCountSchema.optional(),
  class: z.string().optional(),
  region: z.string().optional(),
  endpoint: webUrlSchema.optional(),
  blockSize: blockSizeSchema.optional(),
  schedule: scheduleSchema.optional(),
  sweep: sweepSchema.optional(),
  runs: choice('deployed', 'here').optional(),
});
type Given = z.output<typeof optionsSchema>;

interface Stored extends Omit<Holding, 'setup'> {
  readonly data: Place;
  readonly settings?: Pick<Settings, 'data' | 'tags'>;
}

interface Subject {
  /** Only a vault has several. */
  readonly stores: readonly Stored[];
  readonly kind?: Settings['kind'];
  readonly name?: string;
}

export async function estimate(
  workspace: Workspace,
  source: string | undefined,
  options: EstimateOptions = {},
): Promise<EstimateResult> {
  const given = parseInput(optionsSchema, options, 'Cannot estimate');
  const subject = source === undefined ? imagined(given) : await listed(workspace, source, given);
  const { name, kind, stores } = subject;
  const configured = name === undefined ? undefined : configOf(workspace, name);
  const isDeployed = name === undefined || configured?.schedule !== undefined;
  const { runs = isDeployed ? 'deployed' : 'here', schedule = configured?.schedule, sweep = configured?.sweep } = given;
  const routine: Routine = {
    sampleBlocks: sampleBlocksOf(kind, configured?.confidence, configured?.damage),
    periodMs: schedule === null ? Infinity : schedule?.periodMs,
    sweepMs: sweep,
    shared: sharedInventory(Object.keys(workspace.config.groups ?? {}).length),
    isSealed: kind === undefined,
  };
  const holdings = await pMap(stores, async (store, slot) => {
    const { prover, kmsKeys = [] } = (name === undefined ? undefined : storeConfigOf(workspace, name, slot)) ?? {};
    const setup = await (runs === 'deployed' ? deployedSetup : presentSetup)(workspace, store, prover);
    return { ...store, setup: { ...setup, kms: kmsKeys.length > 0, tags: kind === 'vault' ? store.data : setup.tags } };
  });
  // Beside stores that are billed for, a folder is what it is.
  const prices = pricesOf(
    workspace,
    stores.every(({ data }) => data.cloud === LOCAL),
  );
  const location = stores.flatMap(({ settings }) => settings?.data.location ?? []).join(', ') || null;
  return { location, runs, ...estimateStores(holdings, prices, routine) };
}

/** The audit side is on AWS, and a prover is beside the data wherever the cloud has functions. */
async function deployedSetup(
  workspace: Workspace,
  { data, settings }: Stored,
  prover: string | undefined,
): Promise<Setup> {
  const onAws = data.cloud === 'aws' && !data.provider;
  const stack = { cloud: 'aws', region: workspace.deployment?.region ?? (onAws ? data.region : AS_IF_ON_S3.region) };
  if (workspace.deployment && settings && prover)
    return setupOf(workspace, settings, { here: stack, isDeployed: true, prover });
  const beside = data.provider ? stack : data;
  const egress = { sealerEgress: egressBetween(data, stack), proverEgress: egressBetween(data, beside) };
  return { data, tags: beside, home: stack, stack, prover: beside, ...egress };
}

async function presentSetup(
  workspace: Workspace,
  { data, settings }: Stored,
  prover: string | undefined,
): Promise<Setup> {
  if (settings) return setupOf(workspace, settings, actorsOf(workspace, prover));
  const [home, egress] = [await placeOf(workspace, workspace.home), egressBetween(data, workspace.here)];
  return { data, tags: home, home, sealerEgress: egress, proverEgress: egress };
}

function imagined({ cloud = 'aws', size, objects, region, blockSize, class: storageClass }: Given): Subject {
  if (size === undefined)
    throw new SafeAuditError(
      'usage',
      'Give a location or a dataset to price, or describe one: --cloud aws --size 10TiB --objects 1000000',
    );
  const summary = ListingSummary.uniform(
    size,
    objects ?? Math.ceil(size / TYPICAL_OBJECT_BYTES),
    storageClass,
    blockSize,
  );
  return { stores: [{ summary, data: { cloud, region: region ?? PRICE_LIST[cloud]!.region } }] };
}

/** A vault's or a volume's catalog names all that it holds, so no store is asked. */
async function catalogued(workspace: Workspace, catalog: Catalog, body: CatalogBody): Promise<Subject> {
  const { name, settings } = body;
  const { kind, blockBytes } = settings;
  requireAsConfigured(workspace.config, name, settings);
  const places: Pick<Settings, 'data' | 'tags'>[] = settings.stores?.map(placesOfStore) ?? [settings];
  const summaries = places.map(() => new ListingSummary(blockBytes));
  const runs: ListingSummary[] = [];
  for await (const entry of catalog.entriesOf(body).scan()) {
    summaries[kind === 'vault' ? storeIndexOf(entry.key) : 0]!.add(entry);
    if (kind === 'volume') runs.push(new ListingSummary(blockBytes).add(entry));
  }
  const stores = await pMap(places, async (each, slot) => ({
    summary: summaries[slot]!,
    strata: kind === 'volume' ? runs : undefined,
    data: await placeOf(workspace, each.data),
    settings: each,
  }));
  return { name, kind, stores };
}

async function listed(workspace: Workspace, source: string, given: Given): Promise<Subject> {
  const imaginedOnly = (['cloud', 'size', 'objects', 'class'] as const).find((option) => given[option] !== undefined);
  if (imaginedOnly)
    throw new SafeAuditError(
      'usage',
      `--${imaginedOnly} describes a dataset that does not exist. Leave it out, or leave out "${source}".`,
    );
  const { home, config } = workspace;
  const names = (await unlessHomeNotMade(datasetNames(workspace))) ?? Object.keys(config.datasets);
  const name = names.find((each) => each === source);
  const books =
    name !== undefined && (await unlessHomeNotMade(home.findIdentity())) ? await home.booksOf(name) : undefined;
  const body = (await books?.heads())?.catalog?.body;
  if (body?.settings.kind) return catalogued(workspace, books!.catalog, body);
  const known = name === undefined ? undefined : settingsOf(configOf(workspace, name), body?.settings);
  if (known?.kind) throw notCreated(source, known.kind);
  const base = known ?? {
    data: { location: resolveLocation(source) },
    blockBytes: DEFAULT_BLOCK_BYTES,
    scheme: 'public' as const,
    policy: {},
  };
  const { endpoint = base.data.endpoint, region = base.data.region, blockSize = base.blockBytes } = given;
  const settings: Settings = { ...base, data: { ...base.data, endpoint, region }, blockBytes: blockSize };
  await requireListable(workspace, settings);

  const rules = new Rules(settings.policy, ownPrefixesOf(workspace, settings), workspace.now());
  const summary = new ListingSummary(blockSize);
  for await (const entry of (await workspace.openStore(settings.data)).list())
    if (isObject(entry) && rules.selects(entry.key)) summary.add(entry);
  return { stores: [{ summary, data: await placeOf(workspace, settings.data), settings }], name };
}
