import type { ProverClient } from '../audit/auditor/prover-client';
import type { Sealer } from '../audit/seal/sealer';
import type { CatalogHead, Entry } from '../catalog/catalog';
import type { Edit } from '../catalog/tree';
import type { Store } from '../storage/store';
import type { Merger } from './merger';
import type { Shape } from './shape';

export interface Change {
  readonly state: string;
  readonly edits: readonly Edit<Entry>[];
}

/** The owner at work on one volume. */
export interface Owner extends Sealer {
  readonly data: Store;
  readonly datasetId: string;
  readonly shape: Shape;
  readonly merger: Merger;
  readonly prover: ProverClient;
  readonly isProverInProcess: boolean;
  /** Adds the head that follows `base`, or throws if another writer has. */
  commit(base: CatalogHead, startedMs: number, change: Change): Promise<CatalogHead>;
}
