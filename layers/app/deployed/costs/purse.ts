/** A purse that functions share through the home: numbered totals, each written only if its number is still free. */
import pRetry from 'p-retry';
import { z } from 'zod';
import type { Purse } from '../../../audit/budget';
import { KiB } from '../../../base/bytes';
import { decodeJson, encodeJson, FORMAT, formatSchema } from '../../../base/codec';
import { SafeAuditError } from '../../../base/errors';
import { newestNumber, numberedKey } from '../../../chain/numbering';
import { type Store, unlessTaken } from '../../../storage/store';

/** A Map starts its shards together, so those that lose a race spread out. */
const PATIENCE = { retries: 30, minTimeout: 20, factor: 1.5, maxTimeout: 10_000, randomize: true };

const totalSchema = z.object({ format: formatSchema, takenUsd: z.number().min(0) });

class LostRace extends SafeAuditError {
  constructor() {
    super('unavailable', "Too many shards are drawing on the run's budget at once. Lower aws.concurrency.");
  }
}

export class StoredPurse implements Purse {
  constructor(private readonly totals: Store) {}

  take(usd: number, limitUsd: number): Promise<boolean> {
    const shouldRetry = ({ error }: { error: Error }): boolean => error instanceof LostRace;
    return pRetry(() => this.attempt(usd, limitUsd), { ...PATIENCE, shouldRetry });
  }

  private async attempt(usd: number, limitUsd: number): Promise<boolean> {
    const newest = await newestNumber(this.totals);
    const takenUsd = (await this.totalAt(newest)) + usd;
    if (takenUsd > limitUsd) return false;
    const total = encodeJson({ format: FORMAT, takenUsd });
    if (await unlessTaken(this.totals.put(numberedKey(newest + 1), total, { ifAbsent: true }))) return true;
    throw new LostRace();
  }

  private async totalAt(number: number): Promise<number> {
    if (number === 0) return 0;
    const bytes = await this.totals.get(numberedKey(number), KiB);
    return decodeJson(bytes, totalSchema, `The purse in ${this.totals.location}`).takenUsd;
  }
}

/** What one call has drawn. If it costs more, as when it is slower than the model, the shards after it have that much less. */
export class Tab {
  private purse?: Purse;
  private drawnUsd = 0;

  on(purse: Purse): Purse {
    return {
      take: async (usd, limitUsd) => {
        if (!(await purse.take(usd, limitUsd))) return false;
        this.purse = purse;
        this.drawnUsd += usd;
        return true;
      },
    };
  }

  /** The money is already spent, so no limit applies. */
  async settle(spentUsd: number): Promise<void> {
    if (this.purse && spentUsd > this.drawnUsd) await this.on(this.purse).take(spentUsd - this.drawnUsd, Infinity);
  }
}
