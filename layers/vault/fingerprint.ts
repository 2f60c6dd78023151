/**
 * Tells whether a file is what was stored, without adding a pass of SHA-256 to every write.
 *
 * Short content is hashed behind a secret prefix. Longer content is first reduced by GMAC, which is several times
 * faster, and is a universal hash for as long as its key and its outputs stay secret.
 */
import { type CipherGCM, createCipheriv, hash } from 'node:crypto';
import { copyInto, KiB } from '../base/bytes';
import { deriveBytes } from '../crypto/signing';
import { ID_BYTES } from './format';

const KEY_BYTES = 32;
const NONCE = Buffer.alloc(12);
/** Up to here, hashing takes less time than setting a cipher up. */
const SHORT_BYTES = 16 * KiB;

/** For one content at a time. */
export class Fingerprinter {
  private readonly gmacKey: Uint8Array;
  private readonly longPrefix: Uint8Array;
  /** The prefix for short content, and then the content so far. */
  private readonly held = Buffer.alloc(KEY_BYTES + SHORT_BYTES);
  private heldBytes = KEY_BYTES;
  private gmac?: CipherGCM;

  constructor(secret: Uint8Array, vaultId: string) {
    const keyFor = (use: string): Uint8Array => deriveBytes(secret, `vault/fingerprint/${use}/${vaultId}`, KEY_BYTES);
    this.gmacKey = keyFor('gmac');
    this.longPrefix = keyFor('long');
    this.held.set(keyFor('short'));
  }

  start(): void {
    this.heldBytes = KEY_BYTES;
    this.gmac = undefined;
  }

  add(bytes: Uint8Array): void {
    if (!this.gmac && this.heldBytes + bytes.length <= this.held.length) {
      copyInto(this.held, this.heldBytes, bytes);
      this.heldBytes += bytes.length;
      return;
    }
    this.gmac ??= createCipheriv('aes-256-gcm', this.gmacKey, NONCE).setAAD(
      this.held.subarray(KEY_BYTES, this.heldBytes),
    );
    this.gmac.setAAD(bytes);
  }

  finish(): string {
    const { gmac } = this;
    const message = gmac
      ? Buffer.concat([this.longPrefix, gmac.final(), gmac.getAuthTag()])
      : this.held.subarray(0, this.heldBytes);
    return hash('sha256', message).slice(0, 2 * ID_BYTES);
  }
}
