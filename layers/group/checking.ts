/** Whether a group's store still has all that any member may need, however long ago they last looked. */
import pMap from 'p-map';
import { SafeAuditError } from '../base/errors';
import { sumOf } from '../base/lists';
import { numbersIn } from '../chain/numbering';
import { type EndedEpoch, type Epoch, type GroupHead, type GroupState, headsIn } from './state';

const READS_IN_FLIGHT = 8;

/** About `limit` of the numbers below `count`, or all of them. */
function* someBelow(count: number, limit: number): Generator<number> {
  for (let i = 0; i < count; i++) if (Math.random() * count < limit) yield i;
}

/** A key file names the head that it was issued at, and its holder follows the chain from there. */
async function requireEveryHead(state: GroupState, newest: number): Promise<void> {
  const heads = headsIn(state.store);
  let expected = newest;
  for await (const number of numbersIn(heads)) if (number === expected) expected--;
  if (expected <= 0) return;
  throw new SafeAuditError(
    'untrusted',
    `The group in ${heads.location} has lost head ${expected}. Restore it from a copy.`,
  );
}

/**
 * Throws unless every head is there, and all that it reads is sound: about `limit` each of the heads, the present
 * partitions, the earlier partitions and the records of removals.
 */
export async function checkGroup(state: GroupState, { sequence, body }: GroupHead, limit: number): Promise<void> {
  const ended: EndedEpoch[] = [];
  for await (const epoch of state.endedEpochsOf(body).scan()) ended.push(epoch);
  const readLists = new Set<string>();

  function* partitionsOf(epochs: readonly Epoch[]): Generator<() => Promise<unknown>> {
    const total = sumOf(epochs, ({ partitions }) => partitions?.entries ?? 0);
    for (const epoch of epochs) {
      const tree = state.partitionsOf(epoch);
      const { entries } = tree.totals;
      for (const index of someBelow(entries, (limit * entries) / total)) {
        yield async () => {
          const { entry } = await tree.blockAt(index);
          if (readLists.has(entry.list)) return;
          readLists.add(entry.list);
          await state.listOf(entry);
        };
      }
    }
  }

  function* reads(): Generator<() => Promise<unknown>> {
    yield () => requireEveryHead(state, sequence);
    yield () => state.powersOf(body);
    yield* partitionsOf([body]);
    yield* partitionsOf(ended);
    for (const i of someBelow(ended.length, limit)) yield () => state.lastHeadsOf(body, i + 1);
    for (const i of someBelow(sequence, limit)) yield () => state.chain.at(i + 1);
  }
  await pMap(reads(), async (read) => void (await read()), { concurrency: READS_IN_FLIGHT });
}
