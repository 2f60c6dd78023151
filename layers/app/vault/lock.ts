/**
 * One writer at a time, by a lease in the home.
 *
 * The lock only saves writers from wasting their work. One that loses it and goes on cannot commit over its successor,
 * because a commit names the state that it started from.
 */
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { KiB, randomHex } from '../../base/bytes';
import { countSchema, decodeJson, encodeJson, FORMAT, formatSchema } from '../../base/codec';
import { codeOf, SafeAuditError } from '../../base/errors';
import { MINUTE_MS } from '../../base/time';
import type { DatasetHome } from '../../catalog/catalog';
import { withPrefix } from '../../storage/prefixed';
import { ifFound } from '../../storage/store';
import { takeLease } from '../deployed/runs/lease';

const BEAT_MS = 5000;
const STALE_MS = 20_000;
const POLL_MS = 250;
const MAX_WAIT_MINUTES = 10;

const beatSchema = z.strictObject({
  format: formatSchema,
  host: z.string(),
  pid: z.int().positive(),
  atMs: countSchema,
});

function hasEnded(pid: number): boolean {
  try {
    // Signal 0 is not sent. It only asks.
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

export async function whileLocked<T>(
  { name, store }: DatasetHome,
  { now, onBusy }: { readonly now: () => number; readonly onBusy?: () => void },
  work: () => Promise<T>,
): Promise<T> {
  const [leases, beats] = [withPrefix(store, 'vault/leases/'), withPrefix(store, 'vault/writers/')];
  const self = randomHex(16);
  const beat = (): Promise<void> =>
    beats.put(self, encodeJson({ format: FORMAT, host: hostname(), pid: process.pid, atMs: now() }));
  async function isRunning(writer: string): Promise<boolean> {
    const bytes = await ifFound(beats.get(writer, KiB));
    if (!bytes) return false;
    const { host, pid, atMs } = decodeJson(bytes, beatSchema, `A writer's lock in ${beats.location}`);
    return Math.abs(now() - atMs) < STALE_MS && !(host === hostname() && hasEnded(pid));
  }

  await beat();
  let beating = Promise.resolve();
  const timer = setInterval(() => void (beating = beating.then(beat).catch(() => undefined)), BEAT_MS).unref();
  try {
    for (let polls = 0; (await takeLease(leases, self, isRunning)) !== self; polls++) {
      if (polls === 0) onBusy?.();
      if (polls * POLL_MS > MAX_WAIT_MINUTES * MINUTE_MS) {
        throw new SafeAuditError(
          'unavailable',
          `Another writer has held "${name}" for ${MAX_WAIT_MINUTES} minutes. Try again when it is done.`,
        );
      }
      await sleep(POLL_MS);
    }
    return await work();
  } finally {
    clearInterval(timer);
    // A beat that stays goes stale by itself.
    await beating.then(() => beats.delete(self)).catch(() => undefined);
  }
}
