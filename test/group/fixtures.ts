/** A group on memory stores, with a manager and members who each have a memory of their own. */
import { randomBytes } from 'node:crypto';
import { randomHex } from '../../layers/base/bytes';
import { createIdentity } from '../../layers/chain/identity';
import { Engine } from '../../layers/crypto/engine';
import { issueKey, type MemberKey } from '../../layers/group/key-file';
import { Manager, membersOf } from '../../layers/group/manager';
import { memberReader, ownerReader } from '../../layers/group/readers';
import { groupSecretOf } from '../../layers/group/secrets';
import { SeenHeads } from '../../layers/group/seen';
import { GroupState } from '../../layers/group/state';
import { GroupView } from '../../layers/group/view';
import { type Store, StoreError } from '../../layers/storage/store';
import { collect } from '../support/collect';
import { FaultyStore } from '../support/faulty-store';

export const engine = new Engine({ threads: 0 });
const { pool } = engine;
const ownerSecret = randomBytes(32);
const identity = createIdentity(engine, ownerSecret);

/** m000, m001 and so on. */
export function idsOf(count: number, first = 0): string[] {
  return Array.from({ length: count }, (_, i) => `m${String(first + i).padStart(3, '0')}`);
}

export function openAs(key: MemberKey, store: Store, memory: Store = new FaultyStore()): Promise<GroupView> {
  const state = new GroupState(store, key.group.id, key.group.managerKey, new SeenHeads(memory));
  return GroupView.open(state, memberReader(key, memory, pool));
}

export class TestGroup {
  readonly store = new FaultyStore();
  /** The chains of documents, by location. */
  readonly documents = new Map<string, Store>();
  readonly secret = groupSecretOf(ownerSecret, randomHex(16), 'team');
  readonly manager = this.newManager();

  static async of(ids: string[], partitionSize = 8): Promise<TestGroup> {
    const group = new TestGroup();
    await group.manager.create(partitionSize);
    if (ids.length > 0) await group.manager.add(ids);
    return group;
  }

  newManager(): Manager {
    const openDocument = async (location: string) =>
      this.documents.get(location) ?? Promise.reject(new StoreError('unreachable', `${location} is gone.`));
    return new Manager({
      secret: this.secret,
      store: this.store,
      memory: new FaultyStore(),
      openDocument,
      pool,
      now: Date.now,
    });
  }

  async issue(id: string): Promise<MemberKey> {
    const { secret, store, manager } = this;
    return issueKey({ secret, state: manager.state, owner: await identity, address: store, pool }, id);
  }

  async as(member: string | MemberKey, memory?: Store): Promise<GroupView> {
    return openAs(typeof member === 'string' ? await this.issue(member) : member, this.store, memory);
  }

  async asOwner(): Promise<GroupView> {
    return GroupView.open(
      this.manager.state,
      ownerReader({ owner: await identity, address: this.store, secret: this.secret }, ownerSecret),
    );
  }

  async partitions() {
    const { state } = this.manager;
    return collect(state.partitionsOf((await state.latest()).body).scan());
  }

  async ids(): Promise<string[]> {
    const { state } = this.manager;
    return (await collect(membersOf(state, (await state.latest()).body))).map(({ id }) => id);
  }

  /** The newest first. */
  heads(): Promise<string[]> {
    return this.store.keys('group/heads/');
  }
}
