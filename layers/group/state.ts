/** A group as it is stored: a chain of heads signed by the manager, and the pages and lists that they name by hash. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { KiB } from '../base/bytes';
import { countSchema, FORMAT, formatSchema, hashSchema, hexSchema, timeSchema } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { MAX_VAULT_STORES } from '../base/limits';
import { addressSchema } from '../catalog/catalog';
import { keySchema, pageRefSchema, Pages } from '../catalog/pages';
import { Tree } from '../catalog/tree';
import { getBlob, putBlob } from '../chain/blobs';
import { Chain, type Head, type HeadRef, headRefSchema } from '../chain/chain';
import { withPrefix } from '../storage/prefixed';
import type { Store } from '../storage/store';
import { locate, type Membership } from './members';
import { KEY_CHECK_BYTES } from './secrets';
import type { SeenHeads } from './seen';

export const PAGES_PREFIX = 'group/pages/';
export const ID_BYTES = 16;
export const SALT_BYTES = 16;
export const DEFAULT_PARTITION_SIZE = 1000;
export const partitionSizeSchema = z.int().min(4).max(4000);
/** Small, as adding a member rewrites one path of partitions, and each removal one path of epochs. */
const PARTITION_PAGE_BYTES = 24 * KiB;
const EPOCH_PAGE_BYTES = 4 * KiB;
const SALT_CHARS = 32;

export const idSchema = hexSchema(ID_BYTES);

const partitionSchema = z.strictObject({
  /** The first id on the list. A partition holds the members from there up to the next one's. */
  key: keySchema,
  list: hashSchema,
  members: countSchema,
  header: z.base64().length(280),
});
export type Partition = z.infer<typeof partitionSchema>;

const epochSchema = z.strictObject({
  salt: hexSchema(SALT_BYTES),
  keyCheck: hexSchema(KEY_CHECK_BYTES),
  partitions: pageRefSchema.nullable(),
});
/** Members only join during an epoch, so its last partitions name everyone who was in it. */
export type Epoch = z.infer<typeof epochSchema>;

const endedEpochSchema = epochSchema.extend({
  key: keySchema,
  /** Its key, under the next epoch's. */
  wrappedKey: hexSchema(32),
  lastHeads: hashSchema.nullable(),
});
export type EndedEpoch = z.infer<typeof endedEpochSchema>;

const bodySchema = epochSchema.extend({
  id: idSchema,
  name: z.string(),
  partitionSize: partitionSizeSchema,
  powers: hashSchema,
  epoch: z.int().positive(),
  endedEpochs: pageRefSchema.nullable(),
  vaults: z.record(z.string(), z.array(addressSchema).max(MAX_VAULT_STORES)),
  committedAt: timeSchema,
});
export type GroupBody = z.infer<typeof bodySchema>;
export type GroupHead = Head<GroupBody>;

const listSchema = z.strictObject({ format: formatSchema, members: z.array(z.string()) });
const powersSchema = z.strictObject({ format: formatSchema, powers: z.string() });
const lastHeadsSchema = z.strictObject({ format: formatSchema, heads: z.record(idSchema, headRefSchema) });
export type LastHeads = Readonly<Record<string, HeadRef>>;

/** Room to grow, so that a new member seldom splits a partition. */
export function capacityOf(partitionSize: number): number {
  return Math.ceil(1.25 * partitionSize);
}

export function epochKeyName(epoch: number): string {
  return String(epoch).padStart(12, '0');
}

export function headsIn(store: Store): Store {
  return withPrefix(store, 'group/heads/');
}

export class GroupState {
  readonly chain: Chain<GroupBody>;
  private readonly blobs: Store;
  private readonly partitionPages: Pages<Partition>;
  private readonly epochPages: Pages<EndedEpoch>;

  constructor(
    readonly store: Store,
    readonly id: string,
    readonly managerKey: string,
    readonly seen: SeenHeads,
  ) {
    this.chain = new Chain({ store: headsIn(store), type: 'group', scope: id, bodySchema, trustedKeys: [managerKey] });
    this.blobs = withPrefix(store, PAGES_PREFIX);
    // A tree finds its n-th block, so a partition counts as one block, and its members as bytes.
    const partitions = {
      schema: partitionSchema,
      measure: ({ members }: Partition) => ({ blocks: 1, bytes: members }),
    };
    this.partitionPages = new Pages(this.blobs, partitions, PARTITION_PAGE_BYTES);
    const epochs = { schema: endedEpochSchema, measure: () => ({ blocks: 0, bytes: 0 }) };
    this.epochPages = new Pages<EndedEpoch>(this.blobs, epochs, EPOCH_PAGE_BYTES);
  }

  /** The newest head, which must descend from the last one seen and from `known`. It is remembered in turn. */
  async latest(known?: HeadRef): Promise<GroupHead> {
    const seen = await this.seen.last(this.id);
    const head = await this.chain.latest(seen && seen.sequence > (known?.sequence ?? 0) ? seen : known);
    if (!head)
      throw new SafeAuditError('untrusted', `The group in ${this.store.location} is gone. Restore it from a copy.`);
    if (head.sequence !== seen?.sequence) await this.seen.remember(this.id, head);
    return head;
  }

  partitionsOf({ partitions }: Pick<Epoch, 'partitions'>): Tree<Partition> {
    return new Tree(this.partitionPages, partitions);
  }

  endedEpochsOf({ endedEpochs }: GroupBody): Tree<EndedEpoch> {
    return new Tree(this.epochPages, endedEpochs);
  }

  /** The one partition that may hold this id, by reading one path. Undefined if there are no members. */
  async partitionFor(epoch: Epoch, id: string): Promise<{ index: number; partition: Partition } | undefined> {
    if (!epoch.partitions) return undefined;
    const tree = this.partitionsOf(epoch);
    const index = Math.max(0, (await tree.blocksThrough(id)) - 1);
    return { index, partition: (await tree.blockAt(index)).entry };
  }

  async findMembership(epoch: Epoch, id: string): Promise<Membership | undefined> {
    const home = await this.partitionFor(epoch, id);
    const list = home ? await this.listOf(home.partition) : [];
    const { place, found } = locate(list, id);
    return found ? list[place] : undefined;
  }

  async listOf({ list }: Partition): Promise<Membership[]> {
    return (await getBlob(this.blobs, list, listSchema)).members;
  }

  putList(members: readonly Membership[]): Promise<string> {
    return this.put({ members });
  }

  async powersOf({ powers }: GroupBody): Promise<Uint8Array> {
    return Buffer.from((await getBlob(this.blobs, powers, powersSchema)).powers, 'base64');
  }

  putPowers(powers: Uint8Array): Promise<string> {
    return this.put({ powers: Buffer.from(powers).toString('base64') });
  }

  /** What was recorded of the documents when this epoch ended. */
  async lastHeadsOf(body: GroupBody, epoch: number): Promise<LastHeads> {
    const hash = (await this.endedEpochsOf(body).get(epochKeyName(epoch)))?.lastHeads;
    return hash ? (await getBlob(this.blobs, hash, lastHeadsSchema)).heads : {};
  }

  async putLastHeads(heads: LastHeads): Promise<string | null> {
    return Object.keys(heads).length > 0 ? this.put({ heads }) : null;
  }

  /** Random white space is the salt, so that a list which a prune has chosen cannot come back into use. */
  private put(content: object): Promise<string> {
    const salt = Array.from(randomBytes(SALT_CHARS), (byte) => ' \t\n\r'[byte % 4]).join('');
    return putBlob(this.blobs, JSON.stringify({ format: FORMAT, ...content }) + salt);
  }
}
