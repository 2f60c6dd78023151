/** One state of a vault, to read. It takes only the stores, a signed head and a source of keys. */
import { pMapIterable } from 'p-map';
import { TagLayout } from '../audit/tag-store';
import { fromHex, randomHex, toHex } from '../base/bytes';
import { decodeJson, encodeJson, FORMAT } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { LAST_CHARACTER } from '../base/keys';
import { MAX_KEY_CHARS } from '../base/limits';
import { type Run, union } from '../base/runs';
import { Lookahead } from '../base/streams';
import { Tree } from '../catalog/tree';
import { type Coding, decodeStripes, decryptStripe, encryptWhole, stripeBytesOf } from '../crypto/erasure/stripes';
import {
  addressKey,
  type Charter,
  codingOf,
  entryOf,
  ID_BYTES,
  MAX_CODED_BYTES,
  type Parcel,
  parcelBytesOf,
  parcelSchema,
  type Roots,
  rootsSchema,
  spanOf,
  splitVersionKey,
  spreadOf,
  type VaultBody,
  type Version,
  versionKey,
  versionSchema,
} from './format';
import type { Named } from './heads';
import { type KeySource, notAuthentic, VaultKeys } from './keys';
import { pagesOn, type PageTraffic } from './page-store';
import { type Columns, readColumns } from './shares';
import type { Stores } from './stores';

const BATCHES_IN_FLIGHT = 3;
const MAX_PARTS_PER_BATCH = 8;

export const EMPTY_ROOTS: Roots = { format: FORMAT, files: null, parcels: null, end: 0 };

export async function encryptRoots(keys: VaultKeys, roots: Roots): Promise<VaultBody['roots']> {
  const salt = randomHex(ID_BYTES);
  return { salt, ciphertext: toHex(encryptWhole(await keys.keyOf(keys.newest, 'roots', salt), encodeJson(roots))) };
}

export async function decryptRoots({ keys: records, roots }: VaultBody, source: KeySource): Promise<Roots> {
  const keys = new VaultKeys(records, source);
  const json = decryptStripe(await keys.keyOf(keys.newest, 'roots', roots.salt), 0, fromHex(roots.ciphertext));
  if (!json) throw notAuthentic("The vault's head");
  return decodeJson(json, rootsSchema, "The vault's head");
}

interface Part {
  readonly parcel: Parcel;
  readonly stripes: Run;
}

interface Fetched extends Part {
  readonly columns: Columns[] | { error: unknown };
}

/** Parts that together hold at most `maxBytes`, so that many small writes are not read back three at a time. */
async function* batchesOf(parts: AsyncIterable<Part>, stripeBytes: number, maxBytes: number): AsyncGenerator<Part[]> {
  const batch: Part[] = [];
  let batchBytes = 0;
  for await (const part of parts) {
    const sizeBytes = Math.min(part.parcel.sizeBytes, (part.stripes[1] - part.stripes[0]) * stripeBytes);
    if (batch.length === MAX_PARTS_PER_BATCH || batchBytes + sizeBytes > maxBytes) {
      yield batch.splice(0);
      batchBytes = 0;
    }
    batch.push(part);
    batchBytes += sizeBytes;
  }
  yield batch;
}

/** Part of the log, or why it cannot be read. */
type Piece = { readonly start: number; readonly end: number } & (
  { readonly bytes: Buffer } | { readonly error: unknown }
);

/** Reads the runs that it was planned for, in ascending order. A run may be left unfinished, or skipped. */
export class LogReader {
  private readonly pieces: Lookahead<Piece>;

  constructor(pieces: AsyncIterable<Piece>) {
    this.pieces = new Lookahead(pieces);
  }

  async *read([start, end]: Run): AsyncGenerator<Uint8Array> {
    for (let at = start; at < end;) {
      const piece = await this.pieces.peek();
      if (!piece || piece.start > at)
        throw new SafeAuditError('damaged', "The vault's index names data that it does not have.");
      if (piece.end <= at) this.pieces.skip();
      else if ('error' in piece) throw piece.error;
      else yield piece.bytes.subarray(at - piece.start, (at = Math.min(end, piece.end)) - piece.start);
    }
  }

  close(): Promise<void> {
    return this.pieces.close();
  }
}

export class Snapshot {
  readonly coding: Coding;
  readonly layout: TagLayout;
  readonly keys: VaultKeys;
  readonly files: Tree<Version>;
  readonly parcels: Tree<Parcel>;

  constructor(
    readonly vault: Named,
    readonly stores: Stores,
    charter: Charter,
    readonly roots: Roots,
    source: KeySource,
    traffic: PageTraffic = {},
  ) {
    const { blockBytes, scheme } = charter;
    this.coding = codingOf(charter.stores.length, blockBytes);
    this.layout = new TagLayout(vault.identity, vault.name, blockBytes, scheme);
    this.keys = new VaultKeys(charter.keys, source);
    const files = {
      schema: versionSchema,
      measure: ({ content }: Version) => ({ blocks: 0, bytes: content?.sizeBytes ?? 0 }),
    };
    const parcels = { schema: parcelSchema, measure: ({ sizeBytes }: Parcel) => ({ blocks: 0, bytes: sizeBytes }) };
    this.files = new Tree(pagesOn(stores, this.keys, files, traffic), roots.files);
    this.parcels = new Tree(pagesOn(stores, this.keys, parcels, traffic), roots.parcels);
  }

  /** Every version whose name starts with the prefix: by name, and then newest first. */
  async *versions(prefix = ''): AsyncGenerator<Version> {
    // Every key is longer than its name, so none equals the prefix.
    for await (const version of this.files.scan({
      after: prefix,
      through: prefix + LAST_CHARACTER.repeat(MAX_KEY_CHARS),
    })) {
      if (version.key.startsWith(prefix)) yield version;
    }
  }

  /** The newest version of each name, tombstones included. */
  async *newest(prefix = ''): AsyncGenerator<Version> {
    let previous: string | undefined;
    for await (const version of this.versions(prefix)) {
      const { name } = splitVersionKey(version.key);
      if (name !== previous) yield version;
      previous = name;
    }
  }

  /** The newest version, unless one is named. */
  async find(name: string, version?: number): Promise<Version | undefined> {
    if (version !== undefined) return this.files.get(versionKey(name, version));
    for await (const found of this.versions(`${name}\0`)) return found;
    return undefined;
  }

  /** Fetches ahead, and each stripe once, however many of the runs lie in it. */
  readerOf(runs: readonly Run[]): LogReader {
    const { stores, layout, coding, keys } = this;
    const stripeBytes = stripeBytesOf(coding);
    const fetch = async ({ parcel, stripes }: Part): Promise<Fetched> => {
      const spread = spreadOf(coding, parcel);
      const entries = new Map(stores.slots.map((slot) => [slot, entryOf(spread, slot)]));
      const wanted = { what: "read the vault's data", needed: coding.needed, entries };
      const columns = await readColumns(stores, layout, wanted, ...stripes).catch((error: unknown) => ({ error }));
      return { parcel, stripes, columns };
    };
    const batches = batchesOf(this.plan(union(runs)), stripeBytes, parcelBytesOf(coding));

    async function* fetched(): AsyncGenerator<Fetched> {
      const fetchAll = (batch: Part[]): Promise<Fetched[]> => Promise.all(batch.map(fetch));
      for await (const batch of pMapIterable(batches, fetchAll, { concurrency: BATCHES_IN_FLIGHT })) yield* batch;
    }

    async function* pieces(): AsyncGenerator<Piece> {
      for await (const { parcel, stripes, columns } of fetched()) {
        const [base, end] = spanOf(parcel);
        let start = base + stripes[0] * stripeBytes;
        if ('error' in columns) {
          yield { start, end: Math.min(end, base + stripes[1] * stripeBytes), error: columns.error };
          continue;
        }
        const key = await keys.keyOf(parcel.keyIndex, 'parcel', parcel.id);
        for (const { first, shares } of columns) {
          for (const bytes of decodeStripes(coding, key, parcel.sizeBytes, first, shares)) {
            if (!bytes) throw notAuthentic(`Parcel ${parcel.id}`);
            yield { start, end: (start += bytes.length), bytes };
          }
        }
      }
    }
    return new LogReader(pieces());
  }

  /** The stripes that hold the runs, which are sorted and disjoint. */
  private async *plan(runs: readonly Run[]): AsyncGenerator<Part> {
    const stripeBytes = stripeBytesOf(this.coding);
    for (let next = 0, at = 0; next < runs.length;) {
      const parcel = await this.parcelAt(Math.max(at, runs[next]![0]));
      if (!parcel) return;
      const [start, end] = spanOf(parcel);
      const wanted: Run[] = [];
      for (; next < runs.length && runs[next]![0] < end; next++) {
        const [from, to] = [Math.max(runs[next]![0], start), Math.min(runs[next]![1], end)];
        if (from < to) wanted.push([Math.floor((from - start) / stripeBytes), Math.ceil((to - start) / stripeBytes)]);
        if (runs[next]![1] > end) break;
      }
      for (const stripes of union(wanted)) yield { parcel, stripes };
      at = end;
    }
  }

  private async parcelAt(address: number): Promise<Parcel | undefined> {
    // No parcel ends further from an address in it, so no page beyond is read ahead.
    const range = { after: addressKey(address), through: addressKey(address + MAX_CODED_BYTES) };
    for await (const parcel of this.parcels.scan(range)) return parcel;
    return undefined;
  }
}
