/** Notices audits that should have happened and did not. A missing metric cannot, past a week. */
import pMap from 'p-map';
import { ifFound, unlessTaken } from '../../../storage/store';
import type { Workspace } from '../../workspace';
import { leasesOf } from './lease';

const SLACK_SHARE = 0.25;
const SLACK_MS = 60 * 60_000;
const FIRST_SEEN = 'first-seen';

export async function overdueDatasets(workspace: Workspace): Promise<string[]> {
  const isOverdue = async ([name, { schedule }]: [string, Workspace['config']['datasets'][string]]): Promise<
    string[]
  > => {
    if (!schedule) return [];
    const dueWithinMs = schedule.periodMs * (1 + SLACK_SHARE) + SLACK_MS;
    // A ledger that cannot be read is no sign of life.
    const sinceMs = await lastSignOfLifeMs(workspace, name).catch(() => 0);
    return workspace.now() - sinceMs > dueWithinMs ? [name] : [];
  };
  return (await pMap(Object.entries(workspace.config.datasets), isOverdue, { concurrency: 8 })).flat();
}

/** When the last audit ended or, before the first, when the watchdog first saw the dataset. */
async function lastSignOfLifeMs({ home, now }: Workspace, name: string): Promise<number> {
  const ledger = (await home.findIdentity()) && (await (await home.booksOf(name)).ledger.chain.latest());
  if (ledger) return Date.parse(ledger.body.summary.finishedAt);
  const leases = await leasesOf(home, name);
  const seen = await ifFound(leases.stat(FIRST_SEEN));
  if (!seen) await unlessTaken(leases.put(FIRST_SEEN, new Uint8Array(), { ifAbsent: true }));
  return seen?.modifiedMs ?? now();
}
