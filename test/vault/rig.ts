/** A vault called "v" on buckets in memory, each of which can fail in the ways that a vault must survive. */
import { Home } from '../../layers/app/home';
import { SafeAudit } from '../../layers/app/safeaudit';
import { splitBucketLocation } from '../../layers/storage/location';
import { withMetering } from '../../layers/storage/metering';
import { withPrefix } from '../../layers/storage/prefixed';
import { StoreError } from '../../layers/storage/store';
import { collect } from '../support/collect';
import { FaultyStore } from '../support/faulty-store';
import { BLOCK, contentOf, Harness, type HarnessOptions } from '../support/harness';

/** With four stores. */
export const STRIPE = 2 * BLOCK - 16;
export const PARCEL = 32 * STRIPE;
/** The private scheme does no curve work for each block, and a vault treats both alike. */
export const QUICK = { blockSize: BLOCK, scheme: 'private' };

const never = () => new Promise(() => undefined);
const refused = async () => {
  throw new StoreError('unreachable', 'The store is down.');
};

function answering(location, answer) {
  const list = () => ({ [Symbol.asyncIterator]: () => ({ next: answer }) });
  return { location, list, stat: answer, read: answer, get: answer, put: answer, upload: answer, delete: answer };
}

export async function copyOf(store: FaultyStore): Promise<Map<string, Uint8Array>> {
  return new Map((await store.keys()).map((key) => [key, Buffer.from(store.bytesOf(key))]));
}

export async function resetTo(store: FaultyStore, copy = new Map<string, Uint8Array>()): Promise<void> {
  for (const key of await store.keys()) if (!copy.has(key)) await store.delete(key);
  for (const [key, bytes] of copy) await store.put(key, bytes);
}

export async function garble(store: FaultyStore): Promise<void> {
  for (const key of await store.keys()) store.bytesOf(key).set(contentOf(key, store.bytesOf(key).length));
}

export class Rig {
  nowMs = Date.parse('2030-01-01T00:00:00Z');
  readonly outages = new Map<string, 'down' | 'stalled'>();
  /** The bytes of shares that were read, by bucket. */
  readonly fetched = new Map<string, number>();
  readonly safe: SafeAudit;
  readonly workspace;
  private readonly buckets = new Map<string, FaultyStore>();
  private readonly shared;

  constructor(options?: HarnessOptions) {
    this.shared = new Harness(options).workspace;
    this.workspace = this.workspaceIn('s3://home');
    this.safe = new SafeAudit(this.workspace);
  }

  /** `sizes` gives each file's size in bytes. The stores are s3://st1 and so on. */
  static async holding(sizes: Record<string, number>, count = 4): Promise<Rig> {
    const rig = new Rig();
    await rig.safe.vaults.create('v', Rig.locations(count), QUICK);
    for (const [key, sizeBytes] of Object.entries(sizes)) await rig.write(key, sizeBytes);
    return rig;
  }

  static locations(count = 4): string[] {
    return Array.from({ length: count }, (_, i) => `s3://st${i + 1}`);
  }

  bucket(name: string): FaultyStore {
    if (!this.buckets.has(name)) this.buckets.set(name, new FaultyStore({ now: () => this.nowMs }));
    return this.buckets.get(name);
  }

  /** Another home with the same secret. */
  async otherHome(location = 's3://home2'): Promise<SafeAudit> {
    const safe = new SafeAudit(this.workspaceIn(location));
    await safe.createKey();
    return safe;
  }

  write(key: string, sizeBytes: number, seed = key, safe = this.safe) {
    return safe.vaults.write('v', key, contentOf(seed, sizeBytes), { wait: '20ms' });
  }

  async read(key: string, options = {}, safe = this.safe): Promise<Buffer> {
    return Buffer.concat(await collect(safe.vaults.read('v', key, options)));
  }

  async holds(key: string, sizeBytes: number, seed = key, safe = this.safe): Promise<boolean> {
    return (await this.read(key, {}, safe)).equals(contentOf(seed, sizeBytes));
  }

  async keys(options = {}, safe = this.safe): Promise<string[]> {
    return (await collect(safe.vaults.list('v', options))).map(
      ({ key, version, deleted }) => `${key}@${version}${deleted ? ' removed' : ''}`,
    );
  }

  audit(safe = this.safe) {
    return safe.audit('v', { full: true });
  }

  private workspaceIn(home: string) {
    const openStore = async ({ location }, { onRequest = undefined } = {}) => {
      const { bucket, prefix } = splitBucketLocation(location);
      const outage = this.outages.get(bucket);
      if (outage) return answering(location, outage === 'down' ? refused : never);
      const store = withPrefix(this.bucket(bucket), prefix);
      const read = (key, into, options) => {
        if (key.includes('/data/')) this.fetched.set(bucket, (this.fetched.get(bucket) ?? 0) + into.length);
        return store.read(key, into, options);
      };
      return onRequest ? withMetering({ ...store, read }, onRequest) : { ...store, read };
    };
    return { ...this.shared, home: new Home(home, openStore), openStore, now: () => this.nowMs++ };
  }
}
