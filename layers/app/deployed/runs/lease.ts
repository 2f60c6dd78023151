/** One run at a time per dataset. A lease lasts as long as its execution runs, so it needs no release and cannot go stale. */
import { z } from 'zod';
import { decodeJson, encodeJson, FORMAT, formatSchema } from '../../../base/codec';
import { MAX_IDENTITY_BYTES } from '../../../base/limits';
import { newestNumber, numberedKey } from '../../../chain/numbering';
import { withPrefix } from '../../../storage/prefixed';
import { type Store, unlessTaken } from '../../../storage/store';
import type { Home } from '../../home';

const leaseSchema = z.object({ format: formatSchema, execution: z.string() });

export async function leasesOf(home: Home, dataset: string): Promise<Store> {
  return withPrefix(await home.store(), `leases/${dataset}/`);
}

/** Returns the execution that holds the lease afterwards. */
export async function takeLease(
  leases: Store,
  execution: string,
  isRunning: (execution: string) => Promise<boolean>,
): Promise<string> {
  for (;;) {
    const newest = await newestNumber(leases);
    if (newest > 0) {
      const bytes = await leases.get(numberedKey(newest), MAX_IDENTITY_BYTES);
      const holder = decodeJson(bytes, leaseSchema, `The lease in ${leases.location}`).execution;
      if (holder === execution || (await isRunning(holder))) return holder;
    }
    const lease = encodeJson({ format: FORMAT, execution });
    if (await unlessTaken(leases.put(numberedKey(newest + 1), lease, { ifAbsent: true }))) return execution;
  }
}
