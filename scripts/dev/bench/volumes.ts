/**
 * Volumes of 64 MiB and 1 GiB, with default blocks, in folders. Writes go to random blocks.
 *
 * Work is the CPU time of owner, merger and prover together. Traffic is all that the owner reads and writes, the home
 * and HTTP's own bytes included, while `serve --merge` does the store side.
 */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { type PullResult, type PushResult, SafeAudit, type Volume, type VolumeCommit } from '../../../layers/app';
import { parseConfig } from '../../../layers/app/settings/config';
import { createWorkspace } from '../../../layers/app/workspace';
import { GiB, KiB, MiB } from '../../../layers/base/bytes';
import { formatBytes } from '../../../layers/base/text';
import { scalarBlockBytes } from '../../../layers/crypto/blocks';
import { openStore } from '../../../layers/storage/open';
import { Shape } from '../../../layers/volume/shape';
import { SafeAuditCommand, timed } from './commands';
import { type Files, filesUnder, pathsUnder, randomFiles } from './files';
import { through } from './proxy';
import { type Bench, inTurns, type Row, scaled, type Suite } from './suite';
import { codedPerWrite, cpuSecondsOf, someIndexes, transformRow } from './volume-coding';

const NAME = 'volume';
const BLOCK_BYTES = 64 * KiB;
const SHAPE = new Shape(scalarBlockBytes(BLOCK_BYTES));
const SIZES = [64 * MiB, GiB];
/** Batches of 64 go through a whole cycle of merges, up to a full run. */
const WORKLOADS = [
  { batch: 1, commits: 32 },
  { batch: 64, commits: 16 },
];
const PUSHES = 100;
const MAX_MEMORY_MIB = 512;
const PAPER_MB_PER_SECOND = 20;

type Workload = (typeof WORKLOADS)[number];

interface Times {
  readonly seconds: number;
  readonly cpuSeconds: number;
}

async function timesOf(work: () => Promise<void>): Promise<Times> {
  const startMs = performance.now();
  const cpuSeconds = await cpuSecondsOf(work);
  return { cpuSeconds, seconds: (performance.now() - startMs) / 1000 };
}

function overwrite(path: string, bytes: Uint8Array, offsets: readonly number[]): void {
  const descriptor = openSync(path, 'r+');
  for (const offset of offsets) writeSync(descriptor, bytes, 0, bytes.length, offset);
  closeSync(descriptor);
}

class BenchVolume {
  readonly command: SafeAuditCommand;
  readonly path: string;
  readonly store: string;
  readonly label: string;

  private constructor(
    files: Files,
    readonly blocks: number,
  ) {
    this.command = new SafeAuditCommand(files);
    this.path = join(files.folder, pathsUnder(files.folder)[0]!);
    this.store = `${files.folder}-store`;
    this.label = formatBytes(this.sizeBytes);
  }

  static async create(bench: Bench, nominalBytes: number): Promise<BenchVolume> {
    const blocks = scaled(bench, nominalBytes / BLOCK_BYTES);
    const volume = new BenchVolume(
      await randomFiles(join(bench.scratch, `${blocks}`), 1, blocks * BLOCK_BYTES),
      blocks,
    );
    await volume.command.run('volume', 'create', NAME, volume.store);
    return volume;
  }

  get sizeBytes(): number {
    return this.blocks * BLOCK_BYTES;
  }

  /** Of the store and the home together, over the volume's size. */
  get storage(): number {
    return (filesUnder(this.store).totalBytes + filesUnder(this.command.home).totalBytes) / this.sizeBytes;
  }

  async withLibrary<T>(use: (safe: SafeAudit) => Promise<T>): Promise<T> {
    const safe = await SafeAudit.open({ home: this.command.home, config: {} });
    return use(safe).finally(() => safe.close());
  }

  serving<T>(use: (server: URL) => Promise<T>): Promise<T> {
    return this.withLibrary(async (safe) => {
      const server = await safe.serve({ port: 0, merge: true, token: '' });
      return use(new URL(server.url)).finally(() => server.close());
    });
  }

  /** The first commit warms up the threads and the handle, and is not counted. */
  async timeCommits(volume: Volume, { batch, commits }: Workload, onWarm?: () => void): Promise<Times> {
    const commit = async (count: number): Promise<void> => {
      const writes = someIndexes(count, this.blocks).map((i) => ({
        offset: i * BLOCK_BYTES,
        bytes: randomBytes(BLOCK_BYTES),
      }));
      assert.equal((await volume.commit(writes)).changedBlocks, writes.length);
    };
    await commit(1);
    onWarm?.();
    return timesOf(async () => {
      for (let i = 0; i < commits; i++) await commit(batch);
    });
  }

  async writeThrough(server: URL, workload: Workload): Promise<Times & { traffic: number }> {
    const { batch, commits } = workload;
    let storeBytes = 0;
    const workspace = createWorkspace(
      parseConfig({}, 'The benchmark'),
      { home: this.command.home },
      {
        openStore: (address, options) =>
          openStore(address, { ...options, onRequest: ({ bytes }) => (storeBytes += bytes) }),
      },
    );
    const owner = new SafeAudit(workspace);
    const { trafficBytes, ...times } = await through(server, {}, async (merger) =>
      this.timeCommits(await owner.volumes.open(NAME, { merger }), workload, () => (storeBytes = 0)),
    ).finally(() => owner.close());
    return { ...times, traffic: (storeBytes + trafficBytes) / (commits * Math.min(batch, this.blocks) * BLOCK_BYTES) };
  }

  /** The peak memory of a pull and of a repair, with the data half of the oldest run destroyed. */
  async recover(): Promise<{ pullMib: number; repairMib: number }> {
    const { runs } = await this.withLibrary((safe) => safe.volumes.status(NAME));
    const { key, dataBlocks } = runs[0]!;
    overwrite(join(this.store, key), Buffer.alloc(dataBlocks * SHAPE.blockBytes), [0]);
    const out = `${this.store}.out`;
    const pull = await this.command.run<PullResult>('volume', 'pull', NAME, out);
    assert.deepEqual(pull.report.recovered, [key]);
    await timed('cmp', [this.path, out], this.store);
    const repair = await this.command.run<VolumeCommit>('volume', 'repair', NAME);
    assert.deepEqual(repair.report.repaired, [key]);
    return { pullMib: pull.peakBytes / MiB, repairMib: repair.peakBytes / MiB };
  }
}

function throughputRow(what: string, sizeBytes: number, { seconds, cpuSeconds }: Times): Row {
  const oursMBPerSecond = sizeBytes / 1e6 / seconds;
  return {
    what: `${what}, over the paper's rate`,
    measured: oursMBPerSecond / PAPER_MB_PER_SECOND,
    figures: { oursMBPerSecond, paperMBPerSecond: PAPER_MB_PER_SECOND, cpuSeconds },
  };
}

function growthRow(what: string, unit: string, [small, large]: readonly number[]): Row {
  return {
    what,
    measured: large! / small!,
    target: { atMost: 1.6 },
    figures: { [`small${unit}`]: small!, [`large${unit}`]: large! },
  };
}

/** Commits through the library, on the small volume and then on the large one. */
class WriteTrials {
  private readonly cpuPerWrite = WORKLOADS.map((): number[] => []);

  async *rowsOf(volume: BenchVolume, label: string): AsyncGenerator<Row> {
    for (const [i, workload] of WORKLOADS.entries()) {
      const { batch, commits } = workload;
      const { traffic, ...served } = await volume.serving((server) => volume.writeThrough(server, workload));
      const alone = await volume.withLibrary(async (safe) =>
        volume.timeCommits(await safe.volumes.open(NAME), workload),
      );
      const what = `${label}, batches of ${batch}`;
      yield {
        what: `${what}: the owner's traffic, in blocks per block written`,
        measured: traffic,
        target: { atMost: 1.2 },
        figures: { commits },
      };
      yield throughputRow(`${what}: writing through serve`, commits * batch * BLOCK_BYTES, served);
      yield throughputRow(`${what}: writing with no server`, commits * batch * BLOCK_BYTES, alone);
      this.cpuPerWrite[i]!.push(served.cpuSeconds / commits / batch);
    }
  }

  growthRows(): Row[] {
    return WORKLOADS.map(({ batch }, i) =>
      growthRow(
        `CPU time per write as the volume grows 16 times, batches of ${batch}`,
        'CpuSeconds',
        this.cpuPerWrite[i]!,
      ),
    );
  }
}

export const volumes: Suite = async function* (bench) {
  yield await transformRow(SHAPE);
  const writes = new WriteTrials();
  for (const nominalBytes of SIZES) {
    const volume = await BenchVolume.create(bench, nominalBytes);
    const { label, sizeBytes } = volume;
    const push = await volume.command.run<PushResult>('volume', 'push', NAME, volume.path);
    assert.equal(push.report.changedBlocks, volume.blocks);
    yield throughputRow(`${label}: the first push`, sizeBytes, push);
    const peaks = { pushMib: push.peakBytes / MiB, ...(await volume.recover()) };
    yield {
      what: `${label}: the command's peak memory in MiB, merger and prover included`,
      measured: Math.max(...Object.values(peaks)),
      target: { atMost: MAX_MEMORY_MIB },
      figures: peaks,
    };

    yield* writes.rowsOf(volume, label);
  }
  yield* writes.growthRows();
  const coded = SIZES.map((size) => codedPerWrite(SHAPE, scaled(bench, size / BLOCK_BYTES), 64));
  yield growthRow(
    'Blocks coded per write as it grows 16 times, batches of 64, in the long run (planner only)',
    '',
    coded,
  );
};

/** Takes minutes, since each push reads the whole file. */
export const volumePushes: Suite = async function* (bench) {
  const writes = new WriteTrials();
  for (const nominalBytes of SIZES) {
    const volume = await BenchVolume.create(bench, nominalBytes);
    const { label, blocks, path } = volume;
    yield* await volume.withLibrary(async (safe): Promise<Row[]> => {
      const push = (changedBlocks: number, full = false): Promise<Times> =>
        timesOf(async () => assert.equal((await safe.volumes.push(NAME, path, { full })).changedBlocks, changedBlocks));
      // The first one warms up the threads.
      await push(blocks);
      const { whole } = await inTurns(bench, { whole: () => push(blocks, true) });
      const each = { pushSeconds: 0, pushCpuSeconds: 0 };
      let storage = 0;
      for (let i = 0; i < PUSHES; i++) {
        const offsets = someIndexes(Math.max(1, Math.round(blocks / 100)), blocks).map((index) => index * BLOCK_BYTES);
        overwrite(path, randomBytes(BLOCK_BYTES), offsets);
        const { seconds, cpuSeconds } = await push(offsets.length);
        each.pushSeconds += seconds / PUSHES;
        each.pushCpuSeconds += cpuSeconds / PUSHES;
        storage = Math.max(storage, volume.storage);
      }
      assert.equal((await safe.audit(NAME)).verdict, 'intact');
      return [
        {
          what: `${label}: pushing 1% of the blocks, against the whole file, over ${PUSHES} pushes`,
          measured: whole.seconds / each.pushSeconds,
          target: { atLeast: 10 },
          figures: { wholeSeconds: whole.seconds, wholeCpuSeconds: whole.cpuSeconds, ...each },
        },
        {
          what: `${label}: the most stored after any push, home included, over the volume`,
          measured: storage,
          target: { atMost: 4 },
          figures: {},
        },
      ];
    });
    yield* writes.rowsOf(volume, `${label} after the pushes`);
  }
  yield* writes.growthRows();
};
