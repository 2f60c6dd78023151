/** Finds the pages that a group has outgrown. Heads stay, as do the members of ended epochs, who signed what is still read. */
import { currentSince } from '../audit/clean';
import { GRACE_MS } from '../audit/job';
import { blobKey } from '../chain/blobs';
import { isObject, type ObjectInfo } from '../storage/store';
import { type Epoch, type GroupState, PAGES_PREFIX } from './state';

const PAGE_KEY = new RegExp(`^${PAGES_PREFIX}[0-9a-f]{64}\\.json\\.gz$`);

/** Those that are older than the grace period, and that no head has named during it. Throws if the tree is not whole. */
export async function unusedPages(state: GroupState, nowMs: number): Promise<ObjectInfo[]> {
  const sinceMs = nowMs - GRACE_MS;
  const live = new Set<string>();
  const keepMembers = async (epoch: Epoch): Promise<void> => {
    for await (const { list } of state.partitionsOf(epoch).unseen(live)) live.add(list);
  };
  for await (const body of currentSince(state.chain, await state.latest(), sinceMs, (each) => each.committedAt)) {
    live.add(body.powers);
    await keepMembers(body);
    for await (const ended of state.endedEpochsOf(body).unseen(live)) {
      if (ended.lastHeads) live.add(ended.lastHeads);
      await keepMembers(ended);
    }
  }

  const liveKeys = new Set([...live].map((hash) => PAGES_PREFIX + blobKey(hash)));
  const unused = [];
  for await (const listed of state.store.list({ prefix: PAGES_PREFIX })) {
    if (isObject(listed) && PAGE_KEY.test(listed.key) && !liveKeys.has(listed.key) && listed.modifiedMs < sinceMs)
      unused.push(listed);
  }
  return unused;
}
