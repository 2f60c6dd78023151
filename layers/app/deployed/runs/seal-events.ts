/** Sealing objects as the bucket announces them. An event only says where to look, so its order and age do not matter. */
import { unescape } from 'node:querystring';
import { drive } from '../../../audit/job';
import { ordersToSeal } from '../../../audit/seal/orders';
import { SealJob } from '../../../audit/seal/seal-job';
import type { Order, SealTally } from '../../../audit/seal/shard';
import { GiB } from '../../../base/bytes';
import { monthOf } from '../../../cost/usage-log';
import { prefixWithin } from '../../../storage/location';
import {
  affordable,
  noteFirstSeal,
  NothingLeft,
  sealAllowanceOf,
  type SealTerms,
  sealTermsOf,
} from '../../costs/budgets';
import { metered } from '../../costs/metering';
import { configOf } from '../../datasets';
import { type OwnerSession, type SealReport, sealReportOf, SHARDS_IN_FLIGHT } from '../../seal';
import { note, type Workspace } from '../../workspace';
import { UPLOAD_BATCHES_AT_ONCE } from '../description/deployment';
import { prepareToSeal } from './seal-run';

/** What one call can read and tag with time to spare. The rest waits for the scheduled run, which shards it. */
const MAX_BATCH_BLOCKS = 65_536;
const MAX_BATCH_BYTES = 16 * GiB;
/** What is left is read again after this long, or once this function has spent this share of it. */
const ALLOWANCE_MAX_AGE_MS = 600_000;
const UNCHECKED_SHARE = 0.05;

interface Allowance {
  /** What it was worked out from. */
  readonly basis: string;
  readonly readMs: number;
  readonly leftUsd: number | undefined;
  usedUsd: number;
}

/**
 * The datasets that hold an object, each with its own key for it.
 *
 * None holds SafeAudit's own files, a vault's or a volume's included. Every job writes to the home, so a job for one of those would announce the next.
 */
export function datasetsHolding(
  { config, home }: Pick<Workspace, 'config' | 'home'>,
  bucket: string,
  announced: string,
): { dataset: string; key: string }[] {
  // S3 encodes keys in its other notifications, and does not say whether it does in these. A wrong guess finds no object.
  const spellings = [...new Set([announced, unescape(announced.replaceAll('+', ' '))])];
  const keysIn = (location: string): string[] => {
    const prefix = prefixWithin(`s3://${bucket}`, location);
    if (prefix === undefined) return [];
    return spellings.filter((key) => key.startsWith(prefix) && key !== prefix).map((key) => key.slice(prefix.length));
  };
  if (keysIn(home.location).length > 0) return [];
  return Object.entries(config.datasets).flatMap(([dataset, { kind, location, endpoint, tagStore }]) =>
    // A bucket at another endpoint may have the same name.
    kind || endpoint || (tagStore && keysIn(tagStore).length > 0)
      ? []
      : keysIn(location).map((key) => ({ dataset, key })),
  );
}

/** Seals batch after batch within the budgets. A warm function keeps one, so that it seldom lists the month's usage. */
export class AnnouncedSealer {
  private readonly allowances = new Map<string, Allowance>();

  /** Undefined if the budget is spent. The objects then wait for a scheduled run. */
  async seal(base: Workspace, dataset: string, keys: readonly string[]): Promise<SealReport | undefined> {
    const { result, cost } = await metered(base, 'seal', async (workspace) => {
      note(workspace, { dataset });
      const session = await prepareToSeal(workspace, dataset);
      const terms = sealTermsOf(workspace, session, await this.batchAllowance(workspace, session));
      return terms.then(
        (known) => sealKeys(workspace, session, keys, known),
        (error: unknown) => {
          if (!(error instanceof NothingLeft)) throw error;
          return undefined;
        },
      );
    });
    if (result) this.allowances.get(dataset)!.usedUsd += cost.usd;
    return result;
  }

  private async batchAllowance(workspace: Workspace, session: OwnerSession): Promise<number | undefined> {
    const { name } = session.sealer.books.home;
    const { budgetUsd } = configOf(workspace, name) ?? {};
    const nowMs = workspace.now();
    const basis = JSON.stringify([budgetUsd, monthOf(nowMs), noteFirstSeal(workspace, session.heads)]);
    let known = this.allowances.get(name);
    if (
      known?.basis !== basis ||
      nowMs - known.readMs > ALLOWANCE_MAX_AGE_MS ||
      known.usedUsd > Math.max(0, known.leftUsd ?? Infinity) * UNCHECKED_SHARE
    ) {
      known = { basis, readMs: nowMs, usedUsd: 0, leftUsd: await sealAllowanceOf(workspace, session, {}) };
      this.allowances.set(name, known);
    }
    return known.leftUsd === undefined ? undefined : (known.leftUsd - known.usedUsd) / UPLOAD_BATCHES_AT_ONCE;
  }
}

async function sealKeys(
  workspace: Workspace,
  session: OwnerSession,
  keys: readonly string[],
  terms: SealTerms | undefined,
): Promise<SealReport> {
  const { sealer, heads } = session;
  let roomBytes = Math.min(MAX_BATCH_BYTES, MAX_BATCH_BLOCKS * sealer.settings.blockBytes);
  async function* thatFit(tally: SealTally): AsyncGenerator<Order> {
    for await (const order of ordersToSeal(sealer, heads, { keys })(tally)) {
      const sizeBytes = 'object' in order ? order.object.sizeBytes : 0;
      if (sizeBytes > roomBytes) continue;
      roomBytes -= sizeBytes;
      yield order;
    }
  }
  const orders = await affordable(terms, () => thatFit);
  const outcome = await drive(new SealJob(sealer, heads.catalog, orders), SHARDS_IN_FLIGHT);
  note(workspace, { catalog: outcome.head.body });
  return sealReportOf(outcome);
}
