/** Works out which dataset a `seal` means, and with what settings. */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import pMap from 'p-map';
import { z } from 'zod';
import { SafeAuditError } from '../base/errors';
import type { Settings } from '../catalog/catalog';
import { canonicalJson } from '../chain/signature';
import { DEFAULT_BLOCK_BYTES } from '../crypto/blocks';
import { resolveLocation } from '../storage/location';
import { datasetNames, isDataset, locationOf, tagAddressOf } from './datasets';
import { patternsSchema } from './settings/config';
import { blockSizeSchema, choice, nameSchema, webUrlSchema } from './settings/units';
import type { Workspace } from './workspace';

const DATASETS_IN_FLIGHT = 8;

interface Target {
  readonly name: string;
  /** Absent where the dataset's own is meant. */
  readonly location?: string;
}

export const sealOptionsSchema = z.object({
  name: nameSchema.optional(),
  blockSize: blockSizeSchema.optional(),
  scheme: choice('public', 'private').optional(),
  tagStore: z.string().optional(),
  endpoint: webUrlSchema.optional(),
  region: z.string().optional(),
  profile: z.string().optional(),
  include: patternsSchema.optional(),
  exclude: patternsSchema.optional(),
});

export function withOptions(
  base: Settings | undefined,
  location: string | undefined,
  given: z.output<typeof sealOptionsSchema>,
): Settings {
  const place = location ?? base?.data.location;
  if (place === undefined)
    throw new SafeAuditError('usage', 'That dataset has no location yet. Run: safeaudit seal LOCATION --name NAME');
  const { endpoint = base?.data.endpoint, region = base?.data.region, profile = base?.data.profile } = given;
  const data = { ...base?.data, location: place, endpoint, region, profile };
  const followsData =
    base?.tags && canonicalJson(base.tags) === canonicalJson(tagAddressOf(base.tags.location, base.data));
  const tagStore =
    given.tagStore === undefined ? (followsData ? base.tags!.location : undefined) : resolveLocation(given.tagStore);
  const { include = base?.policy.include, exclude = base?.policy.exclude } = given;
  return {
    data,
    tags: tagStore === undefined ? base?.tags : tagAddressOf(tagStore, data),
    blockBytes: given.blockSize ?? base?.blockBytes ?? DEFAULT_BLOCK_BYTES,
    scheme: given.scheme ?? base?.scheme ?? 'public',
    policy: { ...base?.policy, include, exclude },
  };
}

/** `source` is a dataset's name, and may also be that of a folder here. */
async function identifyNamed(workspace: Workspace, source: string): Promise<Target> {
  const location = resolveLocation(source);
  if (!existsSync(location)) return { name: source };
  const itsLocation = await locationOf(workspace, source);
  if ((itsLocation ?? location) === location) return { name: source, location };
  throw new SafeAuditError(
    'usage',
    `"${source}" is both a dataset and a folder here. Write ./${source} for the folder, or ${itsLocation} for the dataset.`,
  );
}

/** Some file systems find a name in any letter case, and only the catalog's signature tells. */
async function isSurelyDataset(workspace: Workspace, name: string): Promise<boolean> {
  return (await isDataset(workspace, name)) && (await locationOf(workspace, name)) !== undefined;
}

export async function identify(workspace: Workspace, source: string, wanted: string | undefined): Promise<Target> {
  const location = resolveLocation(source);
  const given = wanted ?? source;
  // Listing the datasets takes a request for each.
  const names = (await isSurelyDataset(workspace, given)) ? [given] : await datasetNames(workspace);
  if (given === source && names.includes(source)) return identifyNamed(workspace, source);
  const candidates = wanted === undefined ? names : [];
  const locations = await pMap(candidates, (name) => locationOf(workspace, name), { concurrency: DATASETS_IN_FLIGHT });
  const known = candidates[locations.indexOf(location)];
  if (known !== undefined) return { name: known, location };
  const name =
    wanted ??
    (basename(location)
      .replace(/[^\w.-]+/g, '-')
      .replace(/^[\W_]+/, '')
      .slice(0, 63) ||
      'data');
  // On some file systems the two would share a folder in the home.
  const twin = names.find((other) => other !== name && other.toLowerCase() === name.toLowerCase());
  if (twin)
    throw new SafeAuditError(
      'usage',
      `There is already a dataset called "${twin}". Choose a --name that differs by more than letter case.`,
    );
  return { name, location };
}
