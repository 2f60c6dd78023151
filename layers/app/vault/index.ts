import type { Stream } from '../../base/streams';
import { type Costed, costed } from '../costed';
import { TurnsByKey } from '../transfer/turns';
import { bytesOf } from '../user-files';
import type { Workspace } from '../workspace';
import type {
  VaultChanges,
  VaultCreateOptions,
  VaultFetched,
  VaultFile,
  VaultGetOptions,
  VaultInfo,
  VaultListOptions,
  VaultPruned,
  VaultPruneOptions,
  VaultRecovered,
  VaultRecoverOptions,
  VaultRepairOptions,
  VaultRepairResult,
  VaultStore,
  VaultWriteOptions,
} from './types';

export type * from './types';

/** Files that are encrypted and erasure-coded over four or more stores. docs/vaults.md is the guide. */
export class Vaults {
  private readonly writers = new TurnsByKey();

  constructor(private readonly workspace: Workspace) {}

  /** Makes missing folders, and the home's key on first use. */
  create(name: string, stores: readonly VaultStore[], options: VaultCreateOptions = {}): Promise<Costed<VaultInfo>> {
    return this.job('create', async (workspace) => (await import('./create')).create(workspace, name, stores, options));
  }

  /** Lets a group's members read all of the vault, in place of any earlier group's. */
  share(name: string, group: string, options: VaultWriteOptions = {}): Promise<Costed<VaultInfo>> {
    return this.change('share', name, async (workspace) =>
      (await import('./create')).share(workspace, name, group, options),
    );
  }

  /** Stores a file, or every file below a folder, as a new version. The key is the path's last part by default. */
  put(name: string, path: string, key?: string, options: VaultWriteOptions = {}): Promise<Costed<VaultChanges>> {
    return this.change('put', name, async (workspace) =>
      (await import('./write')).put(workspace, name, path, key, options),
    );
  }

  /** Stores bytes, or a stream of any length. */
  write(
    name: string,
    key: string,
    content: Uint8Array | Stream<Uint8Array>,
    options: VaultWriteOptions = {},
  ): Promise<Costed<VaultChanges>> {
    const chunks = bytesOf(content);
    return this.change('put', name, async (workspace) =>
      (await import('./write')).write(workspace, name, key, chunks, options),
    );
  }

  /** Makes what lies below the prefix follow the folder: stores what changed, and removes what is gone. */
  sync(name: string, folder: string, prefix?: string, options: VaultWriteOptions = {}): Promise<Costed<VaultChanges>> {
    return this.change('put', name, async (workspace) =>
      (await import('./write')).sync(workspace, name, folder, prefix, options),
    );
  }

  /** Removes a file or, with a final "/", all below a prefix. The older versions stay. */
  remove(name: string, key: string, options: VaultWriteOptions = {}): Promise<Costed<VaultChanges>> {
    return this.change('rm', name, async (workspace) =>
      (await import('./write')).remove(workspace, name, key, options),
    );
  }

  /** Writes a file, or all below a prefix, to a local path. No file appears unless all of it is sound. */
  get(name: string, key: string, path: string, options: VaultGetOptions = {}): Promise<Costed<VaultFetched>> {
    return this.job('get', async (workspace) => (await import('./read')).get(workspace, name, key, path, options));
  }

  /** Yields only bytes that have been checked, and throws where too few stores are sound. It is not metered. */
  async *read(name: string, key: string, options: VaultGetOptions = {}): AsyncGenerator<Uint8Array> {
    yield* (await import('./read')).read(this.workspace, name, key, options);
  }

  /** In key order, and then newest first. It is not metered. */
  async *list(name: string, options: VaultListOptions = {}): AsyncGenerator<VaultFile> {
    yield* (await import('./read')).list(this.workspace, name, options);
  }

  /** Deletes what no version needs. With `keep`, older versions go too, for good. */
  prune(name: string, options: VaultPruneOptions = {}): Promise<Costed<VaultPruned>> {
    return this.change('prune', name, async (workspace) => (await import('./prune')).prune(workspace, name, options));
  }

  /** Finds damage, rebuilds it from the other stores, and ends with an audit, whose verdict it returns. */
  repair(name: string, options: VaultRepairOptions = {}): Promise<Costed<VaultRepairResult>> {
    return this.job('repair', async (workspace) => (await import('./repair')).repair(workspace, name, options));
  }

  /** `old` is a store's location or its number. It need not answer. */
  replaceStore(
    name: string,
    old: string,
    store: VaultStore,
    options: Omit<VaultRepairOptions, 'full'> & VaultWriteOptions = {},
  ): Promise<Costed<VaultRepairResult>> {
    return this.job('repair', async (workspace) =>
      (await import('./repair')).replaceStore(workspace, name, old, store, options),
    );
  }

  /** Brings a vault into a home that has only the owner's secret, or an older state. The stores may come in any order. */
  recover(
    name: string,
    stores: readonly VaultStore[],
    options: VaultRecoverOptions = {},
  ): Promise<Costed<VaultRecovered>> {
    return this.job('recover', async (workspace) =>
      (await import('./recover')).recover(workspace, name, stores, options),
    );
  }

  /** This object's own writers go in the order of their calls, and do not poll the lock against each other. */
  private change<T>(kind: string, name: string, work: (workspace: Workspace) => Promise<T>): Promise<Costed<T>> {
    return this.writers.take(name, () => this.job(kind, work));
  }

  private job<T>(kind: string, work: (workspace: Workspace) => Promise<T>): Promise<Costed<T>> {
    return costed(this.workspace, kind, work);
  }
}
