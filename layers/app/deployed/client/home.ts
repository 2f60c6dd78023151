/** A deployment's home, whose bucket does not exist until the first deployment. */
import { SafeAuditError } from '../../../base/errors';
import type { Identity } from '../../../chain/identity';
import { Home } from '../../home';

class HomeNotMade extends SafeAuditError {}

/** Undefined before the first deployment, for the few commands that come before it. */
export function unlessHomeNotMade<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof HomeNotMade) return undefined;
    throw error;
  });
}

/** The store's own advice, to create the bucket, would put it in the stack's way. */
export class DeployedHome extends Home {
  override findIdentity(): Promise<Identity | undefined> {
    return this.explaining(super.findIdentity());
  }

  override async identity(): Promise<Identity> {
    if ((await this.findIdentity()) ?? (await this.datasetNames()).length > 0) return super.identity();
    throw new SafeAuditError(
      'usage',
      `Nothing is sealed in ${this.location} yet. Wait for the first scheduled run, or run: safeaudit seal NAME --remote`,
    );
  }

  override hasDataset(name: string): Promise<boolean> {
    return this.explaining(super.hasDataset(name));
  }

  override datasetNames(): Promise<string[]> {
    return this.explaining(super.datasetNames());
  }

  private explaining<T>(reading: Promise<T>): Promise<T> {
    return reading.catch((cause: Error) => {
      if ((cause.cause as Error | undefined)?.name !== 'NoSuchBucket') throw cause;
      const message = `The bucket of the home, ${this.location}, does not exist. Deploy first, or check the account, the region and "home".`;
      throw new HomeNotMade('unavailable', message, { cause });
    });
  }
}
