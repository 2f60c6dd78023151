/** Notices audits that should have happened and did not. A missing metric cannot, past a week. */
import pMap from 'p-map';
import { HOUR_MS } from '../../../base/time';
import { ifFound, unlessTaken } from '../../../storage/store';
import type { Workspace } from '../../workspace';
import { leasesOf } from './lease';

const SLACK_SHARE = 0.25;
const SLACK_MS = HOUR_MS;
const DATASETS_IN_FLIGHT = 8;
const FIRST_SEEN = 'first-seen';

function scheduledIn({ config }: Workspace): { name: string; periodMs: number }[] {
  return Object.entries(config.datasets).flatMap(([name, { schedule }]) =>
    schedule ? { name, periodMs: schedule.periodMs } : [],
  );
}

/** Starts the clock of each dataset that has none, so that one whose first audit never comes is missed too. */
export async function noteScheduled(workspace: Workspace): Promise<void> {
  const note = async ({ name }: { name: string }): Promise<void> => {
    const leases = await leasesOf(workspace.home, name);
    if (!(await ifFound(leases.stat(FIRST_SEEN))))
      await unlessTaken(leases.put(FIRST_SEEN, new Uint8Array(), { ifAbsent: true }));
  };
  await pMap(scheduledIn(workspace), note, { concurrency: DATASETS_IN_FLIGHT });
}

/** It writes nothing. */
export async function overdueDatasets(workspace: Workspace): Promise<string[]> {
  const overdue = await pMap(
    scheduledIn(workspace),
    async ({ name, periodMs }) => {
      // A ledger that cannot be read is no sign of life.
      const sinceMs = await lastSignOfLifeMs(workspace, name).catch(() => 0);
      return workspace.now() - sinceMs > periodMs * (1 + SLACK_SHARE) + SLACK_MS ? name : [];
    },
    { concurrency: DATASETS_IN_FLIGHT },
  );
  return overdue.flat();
}

/** When the last audit ended or, before the first, when the watchdog first saw the dataset. */
async function lastSignOfLifeMs({ home, now }: Workspace, name: string): Promise<number> {
  const ledger = (await home.findIdentity()) && (await (await home.booksOf(name)).ledger.chain.latest());
  if (ledger) return Date.parse(ledger.body.summary.finishedAt);
  return (await ifFound((await leasesOf(home, name)).stat(FIRST_SEEN)))?.modifiedMs ?? now();
}
