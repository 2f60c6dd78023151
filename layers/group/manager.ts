/** Changes a group. It needs that group's master secret and its store, and nothing else of the owner's. */
import pMap from 'p-map';
import { requireYoung } from '../audit/job';
import { randomHex, toHex } from '../base/bytes';
import { isoTime } from '../base/codec';
import { compareKeys, isAbove } from '../base/keys';
import { sumOf } from '../base/lists';
import type { Address } from '../catalog/catalog';
import type { Edit } from '../catalog/tree';
import type { ListChange } from '../crypto/ibbe/encrypt';
import { Pool } from '../crypto/pool';
import type { Signer } from '../crypto/signing';
import type { Store, StoreReader } from '../storage/store';
import { surveyDocuments } from './documents';
import { canonicalIds, idOf, type Member, memberOf, notMembers } from './members';
import { type Change, LISTS_AT_ONCE, type Plan, planChange } from './roster';
import { epochKeyOf, type GroupSecret, keyCheckOf, managerSigner, maskEpochKey } from './secrets';
import { SeenHeads } from './seen';
import {
  capacityOf,
  type Epoch,
  epochKeyName,
  type GroupBody,
  type GroupHead,
  GroupState,
  type Partition,
  SALT_BYTES,
} from './state';

/** Keeps a thread's share of a large import to some megabytes of names. */
const MAX_LISTS_PER_TASK = 256;
/** So few headers take less time than starting a thread, or even than reaching one. */
const MAX_LISTS_WITHOUT_THREADS = 16;

/** For work that concerns one member or a few partitions. */
export const callingThread = new Pool(0);

export interface ManagerOptions {
  readonly secret: GroupSecret;
  readonly store: Store;
  /** Where the last head seen is kept. Whoever can write to `store` must not be able to write here. */
  readonly memory: Store;
  /** Opens the heads that a member noted as a document's. Throws if there is no document. */
  readonly openDocument: (location: string) => Promise<StoreReader>;
  readonly pool: Pool;
  readonly now: () => number;
}

export interface GroupSummary {
  readonly name: string;
  readonly id: string;
  readonly epoch: number;
  readonly memberCount: number;
  readonly partitions: number;
  readonly vaults: readonly string[];
  readonly changedAt: string;
}

export interface AddResult extends GroupSummary {
  readonly added: number;
  readonly alreadyMembers: number;
}

export interface ChangeOptions {
  /** Counts the members of the partitions that get a new header. */
  readonly onProgress?: (done: number, total: number) => void;
}

export interface RemoveOptions extends ChangeOptions {
  /** Go on although a document cannot be read. Its newest commits then do not count if a removed member made them. */
  readonly skipUnreachable?: boolean;
}

export interface RemoveResult extends GroupSummary {
  readonly removed: number;
  /** Why each document that was passed over could not be read. */
  readonly unreachable: readonly string[];
}

export function summaryOf({ name, id, epoch, partitions, vaults, committedAt }: GroupBody): GroupSummary {
  const counts = { memberCount: partitions?.bytes ?? 0, partitions: partitions?.entries ?? 0 };
  return { name, id, epoch, ...counts, vaults: Object.keys(vaults).sort(), changedAt: committedAt };
}

export class Manager {
  readonly state: GroupState;
  private readonly signer: Signer;

  constructor(private readonly options: ManagerOptions) {
    const { secret, store, memory } = options;
    this.signer = managerSigner(secret);
    this.state = new GroupState(store, secret.id, this.signer.publicKey, new SeenHeads(memory));
  }

  async create(partitionSize: number): Promise<GroupHead> {
    const { secret } = this.options;
    const powers = await this.state.putPowers(
      await callingThread.run('groupPowers', secret.master, capacityOf(partitionSize) - 1),
    );
    const { id, name } = secret;
    const body = { id, name, partitionSize, powers, epoch: 1, ...this.newEpoch(), endedEpochs: null, vaults: {} };
    return this.commit(undefined, () => Promise.resolve(body));
  }

  /** Those who are members already stay as they are. */
  async add(identities: readonly string[], { onProgress }: ChangeOptions = {}): Promise<AddResult> {
    const ids = canonicalIds(identities);
    const base = await this.state.latest();
    let plan = await this.plan(base, ids, 'add');
    const head =
      plan.drafts.length === 0
        ? base
        : await this.commit(base, async (latest = base) => {
            if (latest !== base) plan = await this.plan(latest, ids, 'add');
            return { ...latest.body, partitions: await this.writePartitions(latest.body, plan, [], onProgress) };
          });
    return { ...summaryOf(head.body), added: ids.length - plan.skipped.length, alreadyMembers: plan.skipped.length };
  }

  /** Changes nothing if one of them is not a member, since a misspelling would leave the real one in. */
  remove(identities: readonly string[], options: RemoveOptions = {}): Promise<RemoveResult> {
    return this.startEpoch(canonicalIds(identities), 'remove', options);
  }

  /** Ends a membership and starts another in one step, so that the member's old key file is of no more use. */
  replace(identity: string, options: RemoveOptions = {}): Promise<RemoveResult> {
    return this.startEpoch(canonicalIds([identity]), 'replace', options);
  }

  async shareVault(name: string, stores: readonly Address[]): Promise<void> {
    const base = await this.state.latest();
    await this.commit(base, ({ body } = base) =>
      Promise.resolve({ ...body, vaults: { ...body.vaults, [name]: [...stores] } }),
    );
  }

  private async startEpoch(
    ids: readonly string[],
    action: Change['action'],
    { skipUnreachable = false, onProgress }: RemoveOptions,
  ): Promise<RemoveResult> {
    const base = await this.state.latest();
    let unreachable: readonly string[] = [];
    const head = await this.commit(base, async (latest = base) => {
      const { body } = latest;
      const plan = await this.plan(latest, ids, action);
      const remedy = `Nothing was changed. Check the spelling with: safeaudit group ls ${body.name}`;
      if (plan.skipped.length > 0) throw notMembers(plan.skipped, body.name, remedy);

      const dropped = new Set(plan.dropped.map(({ key }) => key));
      const kept: Partition[] = [];
      for await (const each of this.state.partitionsOf(body).scan()) if (!dropped.has(each.key)) kept.push(each);
      const next = this.newEpoch();
      const [partitions, ended] = await Promise.all([
        this.writePartitions(next, plan, kept, onProgress),
        this.recordEnd(body, next, skipUnreachable),
      ]);
      unreachable = ended.unreachable;
      return { ...body, ...next, partitions, epoch: body.epoch + 1, endedEpochs: ended.root };
    });
    return { ...summaryOf(head.body), removed: ids.length, unreachable };
  }

  /** Adds the present epoch to those that have ended: its members, its key, and how far each document had got. */
  private async recordEnd(
    body: GroupBody,
    next: Epoch,
    skipUnreachable: boolean,
  ): Promise<{ root: GroupBody['endedEpochs']; unreachable: readonly string[] }> {
    const { secret, openDocument } = this.options;
    const { epoch, salt, keyCheck, partitions } = body;
    const earlier = await this.state.lastHeadsOf(body, epoch - 1);
    const { heads, unreachable } = await surveyDocuments(this.state, openDocument, { epoch, earlier }, skipUnreachable);
    const wrappedKey = toHex(maskEpochKey(epochKeyOf(secret, salt), epochKeyOf(secret, next.salt)));
    const lastHeads = await this.state.putLastHeads(heads);
    const ended = { key: epochKeyName(epoch), salt, keyCheck, partitions, wrappedKey, lastHeads };
    const { root } = await this.state.endedEpochsOf(body).edit([{ key: ended.key, apply: () => ended }]);
    return { root, unreachable };
  }

  private plan({ body, sequence }: GroupHead, ids: readonly string[], action: Change['action']): Promise<Plan> {
    return planChange(this.state, body, { ids, action, generation: sequence + 1 });
  }

  private newEpoch(): Epoch {
    const salt = randomHex(SALT_BYTES);
    return { salt, keyCheck: keyCheckOf(epochKeyOf(this.options.secret, salt)), partitions: null };
  }

  /** Puts the plan into the epoch's partitions, together with `kept`, which get new headers and keep their lists. */
  private async writePartitions(
    epoch: Epoch,
    { dropped, drafts }: Plan,
    kept: readonly Partition[],
    onProgress: ChangeOptions['onProgress'],
  ): Promise<Epoch['partitions']> {
    const changes = [
      ...kept.map(({ header }) => ({ header })),
      ...drafts.map(({ header, added, removed }) => ({ header, added, removed })),
    ];
    const sizes = [...kept.map(({ members }) => members), ...drafts.map(({ members }) => members.length)];
    const total = sumOf(sizes, Number);
    let done = 0;
    const [headers, written] = await Promise.all([
      this.makeHeaders(epoch, changes, (start, end) =>
        onProgress?.((done += sumOf(sizes.slice(start, end), Number)), total),
      ),
      pMap(
        drafts,
        async ({ members }) => ({
          key: idOf(members[0]!),
          list: await this.state.putList(members),
          members: members.length,
        }),
        { concurrency: LISTS_AT_ONCE },
      ),
    ]);
    const edits = new Map(dropped.map(({ key }): [string, Edit<Partition>] => [key, { key, apply: () => undefined }]));
    [...kept, ...written].forEach((each, i) =>
      edits.set(each.key, { key: each.key, apply: () => ({ ...each, header: headers[i]! }) }),
    );
    return (await this.state.partitionsOf(epoch).edit([...edits.values()].sort((a, b) => compareKeys(a.key, b.key))))
      .root;
  }

  private async makeHeaders(
    { salt }: Epoch,
    lists: readonly ListChange[],
    onShare: (start: number, end: number) => void,
  ): Promise<string[]> {
    const { secret } = this.options;
    const pool = lists.length <= MAX_LISTS_WITHOUT_THREADS ? callingThread : this.options.pool;
    const key = epochKeyOf(secret, salt);
    const shares = await pMap(
      pool.split(lists.length, MAX_LISTS_PER_TASK),
      async ({ start, end }) => {
        const headers = await pool.run('makeHeaders', secret.master, key, lists.slice(start, end));
        onShare(start, end);
        return headers;
      },
      { concurrency: 2 * pool.concurrency },
    );
    return shares.flat();
  }

  private async commit(
    base: GroupHead | undefined,
    change: (latest?: GroupHead) => Promise<Omit<GroupBody, 'committedAt'>>,
  ): Promise<GroupHead> {
    const { now } = this.options;
    const head = await this.state.chain.commit(this.signer, base, async (latest) => {
      const startedMs = now();
      const body = await change(latest);
      requireYoung(startedMs, now());
      return { ...body, committedAt: isoTime(now()) };
    });
    await this.state.seen.remember(this.state.id, head);
    return head;
  }
}

/** In the order of their ids, from the first one above `after`. */
export async function* membersOf(state: GroupState, body: GroupBody, after?: string): AsyncGenerator<Member> {
  const tree = state.partitionsOf(body);
  const first = after === undefined ? 0 : ((await state.partitionFor(body, after))?.index ?? 0);
  for (let index = first; index < tree.totals.entries; index++) {
    const list = await state.listOf((await tree.blockAt(index)).entry);
    yield* list.map(memberOf).filter(({ id }) => isAbove(id, after));
  }
}
