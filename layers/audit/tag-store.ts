/**
 * What the tag store holds, none of which is trusted until its signature is checked.
 *
 * A pack is sections back to back, one per segment: `format | signature | digest | records`. The signature says which
 * bytes of which object the segment covers, so a prover reads nothing that the owner did not seal.
 */
import { fromHex, MiB, sha256Hex, toHex } from '../base/bytes';
import { FORMAT } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { datasetIdOf, fingerprintOf, type Identity } from '../chain/identity';
import { areSignedBy, isSignedBy, sign, type Statement } from '../chain/signature';
import { type Scheme, SCHEMES } from '../crypto/blocks';
import type { Pool } from '../crypto/pool';
import type { Signer } from '../crypto/signing';
import { failedWith, type Store, type StoreReader } from '../storage/store';

const SIGNED_HEADER_BYTES = 1 + 64;
export const SECTION_HEADER_BYTES = SIGNED_HEADER_BYTES + 32;
const MAX_POWERS_BYTES = 4 * MiB;

export interface SegmentLabel {
  readonly segment: string;
  readonly key: string;
  readonly offset: number;
  readonly sizeBytes: number;
}

/** What a section claims, before its signature is checked. */
export interface SectionHeader {
  readonly signature: string;
  /** Of the segment's records. */
  readonly digest: string;
}

/** Empty, and so never valid, in any other format. */
function signatureIn(bytes: Uint8Array): string {
  return bytes[0] === FORMAT ? toHex(bytes.subarray(1, SIGNED_HEADER_BYTES)) : '';
}

export function headerOf(section: Uint8Array): SectionHeader {
  return {
    signature: signatureIn(section),
    digest: toHex(section.subarray(SIGNED_HEADER_BYTES, SECTION_HEADER_BYTES)),
  };
}

function signedBytes(signer: Signer, statement: Statement, ...payload: Uint8Array[]): Buffer {
  return Buffer.concat([Uint8Array.of(FORMAT), fromHex(sign(signer, statement)), ...payload]);
}

export class TagLayout {
  private readonly datasetId: string;

  constructor(
    private readonly identity: Identity,
    datasetName: string,
    readonly blockBytes: number,
    private readonly scheme: Scheme,
  ) {
    this.datasetId = datasetIdOf(identity, datasetName);
  }

  get recordBytes(): number {
    return SCHEMES[this.scheme].recordBytes;
  }

  packKey(pack: string): string {
    return `packs/${this.datasetId}/${pack}`;
  }

  encodeSection(signer: Signer, label: SegmentLabel, digest: string, records: Uint8Array): Buffer {
    return signedBytes(signer, this.segmentStatement(label, digest), fromHex(digest), records);
  }

  /** For each, whether the owner signed it for its label. */
  areSigned(pool: Pool, headers: readonly { label: SegmentLabel; header: SectionHeader }[]): Promise<boolean[]> {
    const signed = headers.map(
      ({ label, header }) => [this.segmentStatement(label, header.digest), header.signature] as const,
    );
    return areSignedBy(pool, this.identity.catalogKey, signed);
  }

  async putPowers(tags: Store, signer: Signer, powers: Uint8Array): Promise<void> {
    await tags.put(this.powersKey, signedBytes(signer, this.powersStatement(powers), powers));
  }

  /** In shared memory. Throws `untrusted` if they are missing or damaged. */
  async getPowers(tags: StoreReader): Promise<Uint8Array> {
    const stored = await tags.get(this.powersKey, MAX_POWERS_BYTES).catch((error: unknown) => {
      if (failedWith(error, 'not-found') || failedWith(error, 'too-large')) return new Uint8Array();
      throw error;
    });
    const points = stored.subarray(SIGNED_HEADER_BYTES);
    if (!isSignedBy(this.identity.catalogKey, this.powersStatement(points), signatureIn(stored))) {
      throw new SafeAuditError(
        'untrusted',
        `The prover's parameters in ${tags.location} are missing or damaged. "safeaudit seal" writes them again, as does the "repair" of a vault or a volume.`,
      );
    }
    const powers = new Uint8Array(new SharedArrayBuffer(points.length));
    powers.set(points);
    return powers;
  }

  /** Powers depend only on the owner, the scheme and the block size, so datasets share them. */
  private get powersKey(): string {
    return `powers/${fingerprintOf(this.identity).slice(0, 32)}-${this.scheme}-${this.blockBytes}`;
  }

  private powersStatement(powers: Uint8Array): Statement {
    const body = { scheme: this.scheme, blockBytes: this.blockBytes, digest: sha256Hex(powers) };
    return { type: 'powers', scope: fingerprintOf(this.identity), body };
  }

  private segmentStatement({ segment, key, offset, sizeBytes }: SegmentLabel, digest: string): Statement {
    const body = { segment, key, offset, sizeBytes, scheme: this.scheme, blockBytes: this.blockBytes, digest };
    return { type: 'segment', scope: this.datasetId, body };
  }
}
