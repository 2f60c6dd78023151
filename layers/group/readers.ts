/** The two ways to an epoch's key: the master secret, or a member's key and the header of their partition. */
import { z } from 'zod';
import { fromHex, KiB } from '../base/bytes';
import { decodeJson, encodeJson, FORMAT, formatSchema, hashSchema, hexSchema } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import type { Address } from '../catalog/catalog';
import type { HeadRef } from '../chain/chain';
import { catalogSigner, type Identity } from '../chain/identity';
import type { Pool } from '../crypto/pool';
import { signerFromSeed } from '../crypto/signing';
import { withPrefix } from '../storage/prefixed';
import { firstKey, type Store } from '../storage/store';
import type { Editor } from './access';
import type { Issuer, MemberKey } from './key-file';
import { idOf, type Membership } from './members';
import { epochKeyOf, keyCheckOf } from './secrets';
import type { Epoch, GroupBody, GroupState } from './state';

const SHORTCUTS_PREFIX = 'shortcuts/';

const shortcutSchema = z.strictObject({ format: formatSchema, list: hashSchema, shortcut: hexSchema(80) });

export interface Reader {
  readonly owner: Identity;
  readonly address: Address;
  readonly self: Editor;
  /** Absent for the owner, who is in every epoch. */
  readonly member?: { readonly membership: Membership; readonly epoch: number; readonly head: HeadRef };
  /** The key of an epoch, or undefined if the reader was not in it. */
  open(state: GroupState, body: GroupBody, epoch: Epoch): Promise<Uint8Array | undefined>;
}

export function ownerReader(
  { owner, address, secret }: Pick<Issuer, 'owner' | 'address' | 'secret'>,
  ownerSecret: Uint8Array,
): Reader {
  return {
    owner,
    address,
    self: { id: '', signer: catalogSigner(ownerSecret), credential: '' },
    open: (_state, _body, { salt }) => Promise.resolve(epochKeyOf(secret, salt)),
  };
}

/** Whether a member has read this group with this memory. */
export async function isMembersMemory(memory: Store, groupId: string): Promise<boolean> {
  return (await firstKey(withPrefix(memory, SHORTCUTS_PREFIX), groupId))?.startsWith(groupId) ?? false;
}

/** `memory` keeps the costly part of a decryption, which holds no secret and lasts until the partition's list changes. */
export function memberReader(key: MemberKey, memory: Store, pool: Pool): Reader {
  const { membership, credential, decryptionKey } = key;
  const id = idOf(membership);
  const place = `${SHORTCUTS_PREFIX}${key.group.id}-${credential.slice(-16)}.json`;
  const recall = (): Promise<z.infer<typeof shortcutSchema> | undefined> =>
    memory
      .get(place, KiB)
      .then((bytes) => decodeJson(bytes, shortcutSchema, place))
      // One that is lost or damaged is only worked out again.
      .catch(() => undefined);

  return {
    owner: key.owner,
    address: key.group.address,
    self: { id, signer: signerFromSeed(fromHex(key.signingSeed)), credential },
    member: { membership, ...key.issued },
    async open(state, body, epoch) {
      const [home, known] = await Promise.all([state.partitionFor(epoch, id), recall()]);
      if (!home) return undefined;
      const { header, list } = home.partition;
      const openWith = async (shortcut: string | undefined): Promise<Uint8Array | undefined> => {
        const epochKey =
          shortcut === undefined ? undefined : await pool.run('openHeader', header, decryptionKey, shortcut);
        return epochKey && keyCheckOf(epochKey) === epoch.keyCheck ? epochKey : undefined;
      };
      const quickly = known?.list === list ? await openWith(known.shortcut) : undefined;
      if (quickly) return quickly;

      const members = await state.listOf(home.partition);
      const others = members.filter((each) => each !== membership);
      if (others.length === members.length) return undefined;
      const shortcut = await pool.run('makeShortcut', await state.powersOf(body), others);
      const epochKey = await openWith(shortcut);
      if (!epochKey) {
        throw new SafeAuditError(
          'usage',
          `The key file of ${id} does not open the group "${body.name}", so it is damaged. Ask the owner to issue it again.`,
        );
      }
      await memory.put(place, encodeJson({ format: FORMAT, list, shortcut }));
      return epochKey;
    },
  };
}
