/**
 * Notices that the owner is replacing an object.
 *
 * The object and the catalog cannot change at one moment, and in between the new content looks like damage. A notice is
 * put up before the first and taken down after the second, so a reader who saw such content looks at the notices, and
 * then at the newest head. It can put off a finding, and never acquits, so it needs no signature.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { randomHex, sha256Hex } from '../base/bytes';
import { HOUR_MS } from '../base/time';
import { withPrefix } from '../storage/prefixed';
import type { Store } from '../storage/store';

/** After this, the writer is taken to have died. */
const NOTICE_MS = HOUR_MS;
const POLL_MS = 100;
const NAME = /^([0-9a-f]{64})-(\d+)-[0-9a-f]+$/;

interface Notice {
  readonly name: string;
  readonly keyHash: string;
  readonly isLive: boolean;
}

export class Replacements {
  private readonly store: Store;

  constructor(datasetStore: Store) {
    this.store = withPrefix(datasetStore, 'catalog/replacing/');
  }

  /** Returns what takes the notice down. */
  async announce(key: string, nowMs: number): Promise<() => Promise<void>> {
    const name = `${sha256Hex(key)}-${nowMs}-${randomHex(4)}`;
    await this.store.put(name, new Uint8Array());
    return () => this.withdraw(name);
  }

  /** Waits up to `waitMs` for those under way to end. Then says of a key whether one is under way for it. */
  async underWay(nowMs: number, waitMs = 0): Promise<(key: string) => boolean> {
    const look = async (): Promise<Notice[]> => (await this.notices(nowMs)).filter(({ isLive }) => isLive);
    let live = await look();
    // Later ones are not waited for, as a busy writer always has some.
    const waitedFor = new Set(live.map(({ name }) => name));
    for (let waitedMs = 0; waitedMs < waitMs && live.some(({ name }) => waitedFor.has(name)); waitedMs += POLL_MS) {
      await sleep(POLL_MS);
      live = await look();
    }
    const keyHashes = new Set(live.map(({ keyHash }) => keyHash));
    return (key) => keyHashes.size > 0 && keyHashes.has(sha256Hex(key));
  }

  async withdrawExpired(nowMs: number): Promise<void> {
    for (const { name, isLive } of await this.notices(nowMs)) if (!isLive) await this.withdraw(name);
  }

  /** Never fails, as a notice that stays up runs out by itself. */
  private withdraw(name: string): Promise<void> {
    return this.store.delete(name).catch(() => undefined);
  }

  private async notices(nowMs: number): Promise<Notice[]> {
    const notices: Notice[] = [];
    for await (const { key: name } of this.store.list()) {
      const [, keyHash, atMs] = NAME.exec(name) ?? [];
      if (keyHash) notices.push({ name, keyHash, isLive: Math.abs(nowMs - Number(atMs)) < NOTICE_MS });
    }
    return notices;
  }
}
