/** Finds the pages that a group has outgrown. Heads stay, as do the members of ended epochs, who signed what is still read. */
import { currentSince, PAGE_NAME, unusedIn } from '../audit/clean';
import { GRACE_MS } from '../audit/job';
import { blobKey } from '../chain/blobs';
import { withPrefix } from '../storage/prefixed';
import type { ObjectInfo } from '../storage/store';
import { type Epoch, type GroupState, PAGES_PREFIX } from './state';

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

  const pages = withPrefix(state.store, PAGES_PREFIX);
  const unused = [];
  for await (const page of unusedIn(pages, PAGE_NAME, new Set([...live].map(blobKey)), sinceMs))
    unused.push({ ...page, key: PAGES_PREFIX + page.key });
  return unused;
}
