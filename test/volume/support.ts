/** A volume called "db" on the harness's memory stores, with small blocks. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Merger, PushOptions } from '../../layers/app';
import { openSealed, storeProverOf } from '../../layers/app/datasets';
import { datasetIdOf } from '../../layers/chain/identity';
import { scalarBlockBytes } from '../../layers/crypto/blocks';
import { merge } from '../../layers/volume/merger';
import { prefixesOf } from '../../layers/volume/shape';
import { temporaryFolder } from '../storage/helpers';
import { BLOCK, Harness } from '../support/harness';

export const STORED_BLOCK = scalarBlockBytes(BLOCK);

export class VolumeRig extends Harness {
  readonly folder = temporaryFolder();
  readonly volumes = this.safe.volumes;

  static async holding(content?: Uint8Array): Promise<VolumeRig> {
    const rig = new VolumeRig();
    await rig.volumes.create('db', 's3://data', { blockSize: BLOCK, tagStore: 's3://tags' });
    if (content) await rig.push(content);
    return rig;
  }

  push(content: Uint8Array, options?: PushOptions) {
    writeFileSync(join(this.folder, 'in'), content);
    return this.volumes.push('db', join(this.folder, 'in'), options);
  }

  async pull(): Promise<Buffer> {
    await this.volumes.pull('db', join(this.folder, 'out'));
    return readFileSync(join(this.folder, 'out'));
  }

  /** Jest's own comparison of buffers is slow. */
  async expectToHold(content: Uint8Array): Promise<void> {
    expect((await this.pull()).compare(content)).toBe(0);
  }

  async verdict(): Promise<string> {
    this.nowMs++;
    return (await this.safe.audit('db')).verdict;
  }

  /** The keys of the runs, oldest first. */
  runs(): Promise<string[]> {
    return this.data.keys('runs/');
  }

  /** The stored bytes themselves. */
  blockOf(key: string, block: number): Uint8Array {
    return this.data.bytesOf(key).subarray(block * STORED_BLOCK, (block + 1) * STORED_BLOCK);
  }

  dataBlocksOf(key: string): number {
    return this.data.bytesOf(key).length / STORED_BLOCK / 2;
  }

  async prefixes() {
    return prefixesOf(datasetIdOf(await this.workspace.home.identity(), 'db'));
  }

  /** The owner takes a prover that it is given for a remote one. */
  async distantProver() {
    const { settings } = (await openSealed(this.workspace, 'db')).heads.catalog.body;
    return storeProverOf(this.workspace, await this.workspace.home.identity(), 'db', settings);
  }

  async honestMerger(volumeName = 'db'): Promise<Merger> {
    const { home, engine } = this.workspace;
    const parts = { identity: await home.identity(), volumeName, data: this.data, engine };
    return (request) => merge(parts, request);
  }
}

/** A copy in which these blocks have other content. */
export function changed(content: Uint8Array, ...blocks: number[]): Buffer {
  const copy = Buffer.from(content);
  for (const block of blocks) copy[block * BLOCK + 7]!++;
  return copy;
}
