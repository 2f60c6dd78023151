/** What a document's location holds besides packs: one descriptor, and the heads. docs/documents.md describes both. */
import { z } from 'zod';
import { KiB } from '../base/bytes';
import { countSchema, decodeJson, encodeJson, FORMAT, formatSchema, hexSchema, timeSchema } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import type { Head } from '../chain/chain';
import { newestNumber } from '../chain/numbering';
import { documentChain } from '../group/documents';
import { peekAt } from '../group/peek';
import { withPrefix } from '../storage/prefixed';
import { ifFound, type Store, unlessTaken } from '../storage/store';
import { DESCRIPTOR_KEY, HEADS_PREFIX } from './keys';
import { nodeRefSchema } from './node';
import { MAX_DOCUMENT_BYTES } from './text';

export const ID_BYTES = 16;
/** Keeps a head well within its limit. An editor spreads more over several commits. */
export const MAX_HUNKS = 20_000;

/** Needs no signature: every head's covers both ids. */
const descriptorSchema = z.strictObject({ format: formatSchema, id: hexSchema(ID_BYTES), group: hexSchema(ID_BYTES) });
export type Descriptor = Omit<z.infer<typeof descriptorSchema>, 'format'>;

export const bodySchema = z.strictObject({
  epoch: z.uint32().positive(),
  credential: z.string().max(8 * KiB),
  /** A `Revision`, encrypted. */
  revision: z.base64(),
});
export type DocumentHead = Head<z.infer<typeof bodySchema>>;

const lengthSchema = countSchema.max(MAX_DOCUMENT_BYTES);

export const revisionSchema = z.strictObject({
  action: z.enum(['create', 'edit', 'repack', 'recover']),
  /** By the editor's clock. */
  at: timeSchema,
  /** The head whose text this one changes: the one before, unless that is void. 0 for the first. */
  builtOn: countSchema,
  hunks: z.array(z.tuple([lengthSchema, lengthSchema, lengthSchema])).max(MAX_HUNKS),
  root: nodeRefSchema.nullable(),
  /** The last head that wrote the whole text anew. */
  packedIn: z.int().positive(),
  /** The size of the packs of that head and of all since. */
  packBytes: countSchema,
});
export type Revision = z.infer<typeof revisionSchema>;

/** False if there is one already. */
export function putDescriptor(store: Store, descriptor: Descriptor): Promise<boolean> {
  return unlessTaken(store.put(DESCRIPTOR_KEY, encodeJson({ format: FORMAT, ...descriptor }), { ifAbsent: true }));
}

export async function findDescriptor(store: Store): Promise<Descriptor | undefined> {
  const bytes = await ifFound(store.get(DESCRIPTOR_KEY, KiB));
  return bytes && decodeJson(bytes, descriptorSchema, `${DESCRIPTOR_KEY} in ${store.location}`);
}

export async function hasHeads(store: Store): Promise<boolean> {
  return (await newestNumber(withPrefix(store, HEADS_PREFIX))) > 0;
}

/** Tells a descriptor that was changed from one that names a group of which the reader has no key. */
export async function requireOwnHeads(store: Store, { group, id }: Descriptor): Promise<void> {
  const heads = withPrefix(store, HEADS_PREFIX);
  const newest = await newestNumber(heads);
  if (newest === 0 || (await peekAt(heads, newest)).belongsTo(documentChain(group, id))) return;
  throw damagedDescriptor(store, `has a ${DESCRIPTOR_KEY} that does not match its heads`);
}

function damagedDescriptor({ location }: Store, problem: string): SafeAuditError {
  return new SafeAuditError(
    'damaged',
    `The document in ${location} ${problem}. Its owner can bring that back with "safeaudit restore".`,
  );
}

export function noDocumentIn(location: string): SafeAuditError {
  return new SafeAuditError(
    'usage',
    `There is no document in ${location}. Check the location, or make one with "safeaudit doc create".`,
  );
}

export async function requireDescriptor(store: Store): Promise<Descriptor> {
  const descriptor = await findDescriptor(store);
  if (descriptor) return descriptor;
  if (!(await hasHeads(store))) throw noDocumentIn(store.location);
  throw damagedDescriptor(store, `has lost its ${DESCRIPTOR_KEY}`);
}
