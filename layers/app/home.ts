/** The trusted store: the identity, and each dataset's catalog, ledger and receipts. */
import { existsSync } from 'node:fs';
import { Books } from '../audit/ledger';
import { receiptPath, RECEIPTS_PREFIX } from '../audit/receipt';
import { encodeReadableJson } from '../base/codec';
import { codeOf, SafeAuditError } from '../base/errors';
import { LAST_CHARACTER } from '../base/keys';
import { MAX_IDENTITY_BYTES } from '../base/limits';
import { decodeIdentity, type Identity } from '../chain/identity';
import { childLocation, isFolder } from '../storage/location';
import type { openStore } from '../storage/open';
import { withPrefix } from '../storage/prefixed';
import { firstKey, ifFound, type Store, unlessTaken } from '../storage/store';
import { nameSchema } from './settings/units';

const IDENTITY_KEY = 'identity.json';
const DATASETS_PREFIX = 'datasets/';

export class Home {
  private knownIdentity?: Identity;

  constructor(
    readonly location: string,
    private readonly open: typeof openStore,
  ) {}

  get identityLocation(): string {
    return childLocation(this.location, IDENTITY_KEY);
  }

  receiptLocation(dataset: string, runId: string): string {
    return childLocation(this.location, `${DATASETS_PREFIX}${dataset}/${RECEIPTS_PREFIX}${receiptPath(runId)}`);
  }

  async findIdentity(): Promise<Identity | undefined> {
    if (this.knownIdentity || !this.mayExist()) return this.knownIdentity;
    const bytes = await ifFound((await this.store()).get(IDENTITY_KEY, MAX_IDENTITY_BYTES));
    return (this.knownIdentity = bytes && decodeIdentity(bytes, this.identityLocation));
  }

  async identity(): Promise<Identity> {
    const identity = await this.findIdentity();
    if (identity) return identity;
    const remedy =
      (await this.datasetNames()).length > 0
        ? `Put back ${IDENTITY_KEY}, or make it again from the secret with "safeaudit key create".`
        : 'Start with "safeaudit seal LOCATION", or name another home with --home.';
    throw new SafeAuditError('usage', `The home ${this.location} has no identity. ${remedy}`);
  }

  /** Returns the identity that the home has afterwards, which is another one if that came first. */
  async pinIdentity(identity: Identity): Promise<Identity> {
    const store = await this.open({ location: this.location }, { create: true });
    await unlessTaken(store.put(IDENTITY_KEY, encodeReadableJson(identity), { ifAbsent: true }));
    return this.identity();
  }

  /** Whether the catalogs here, if there are any, were signed under this identity. */
  async fits(identity: Identity): Promise<boolean> {
    const names = await this.datasetNames();
    for (const name of names) {
      try {
        await (await this.booksOf(name, identity)).catalog.chain.latest();
        return true;
      } catch (error) {
        if (codeOf(error) !== 'untrusted') throw error;
      }
    }
    return names.length === 0;
  }

  /** One short listing, however many datasets there are. */
  async hasDataset(name: string): Promise<boolean> {
    if (!this.mayExist() || !nameSchema.safeParse(name).success) return false;
    return (await firstKey(withPrefix(await this.store(), `${DATASETS_PREFIX}${name}/`))) !== undefined;
  }

  /** One short listing for each dataset, however much it holds. */
  async datasetNames(): Promise<string[]> {
    if (!this.mayExist()) return [];
    const datasets = withPrefix(await this.store(), DATASETS_PREFIX);
    const names: string[] = [];
    for (let after: string | undefined; ;) {
      const key = await firstKey(datasets, after);
      if (key === undefined) return names.sort();
      const [name, inside] = key.split('/');
      if (inside !== undefined && nameSchema.safeParse(name).success) names.push(name!);
      after = inside === undefined ? key : `${name}/${LAST_CHARACTER}`;
    }
  }

  async booksOf(name: string, given?: Identity): Promise<Books> {
    const identity = given ?? (await this.identity());
    return new Books({ name, identity, store: withPrefix(await this.store(), `${DATASETS_PREFIX}${name}/`) });
  }

  store(): Promise<Store> {
    return this.open({ location: this.location });
  }

  private mayExist(): boolean {
    return !isFolder(this.location) || existsSync(this.location);
  }
}
