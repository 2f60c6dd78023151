/** What work uses, given where the data lies and where the jobs run. Every result is linear in the work. */
import { sumOf } from '../base/lists';
import { DEFAULT_BLOCK_BYTES } from '../crypto/blocks';
import { AUTO_TIERED_CLASSES, type MeterName, type Runtime, RUNTIMES } from './meters';
import { CPU_SECONDS, FUNCTION_MB, PLATFORM, SHAPES } from './shapes';
import { classNameOf, type Egress, Meter, type Place, type Usage } from './usage';
import {
  catalogBytesOf,
  type Counts,
  type ListingWork,
  type ProvingWork,
  type Reading,
  type SealingWork,
  tagBytesOf,
} from './work';

export interface Setup {
  readonly data: Place;
  readonly tags: Place;
  readonly home: Place;
  /** Where the deployed sealer, auditor and state machine run. Without it, they run on a machine that is not priced. */
  readonly stack?: Place;
  /** Where the prover runs, if it is a function. */
  readonly prover?: Place;
  /** Set if what the sealer reads leaves the data's region or cloud. */
  readonly sealerEgress?: Egress;
  readonly proverEgress?: Egress;
  /** Each read of the data calls KMS, as it does with SSE-KMS and no Bucket Key. */
  readonly kms?: boolean;
  /** @default those in shapes.ts */
  readonly cpuSeconds?: Readonly<Record<keyof typeof CPU_SECONDS, number>>;
}

/** How many of each thing with a monthly price. */
export type Inventory = Partial<Record<'dashboard' | 'alarm' | 'metric' | 'secret' | 'kmsKey', number>>;

export const DATASET_INVENTORY: Inventory = { metric: 6, alarm: 1 };

function addCounts(meter: Meter, place: Place, counts: Partial<Record<MeterName, number>>): Meter {
  for (const [name, count = 0] of Object.entries(counts)) meter.add(place, name as MeterName, count);
  return meter;
}

/** A month of keeping these. */
export function fixedUsage(place: Place, inventory: Inventory): Usage {
  return addCounts(new Meter(), place, inventory).usage;
}

/** A month of keeping a dataset's tags and catalog. Without a count of segments, each object is taken to have one. */
export function storedUsage(
  { tags, home }: Pick<Setup, 'tags' | 'home'>,
  { objects, blocks, segments = objects }: Omit<Counts, 'segments'> & Partial<Counts>,
): Usage {
  const counts = { objects, blocks, segments };
  return new Meter().add(tags, 'storage', tagBytesOf(counts)).add(home, 'storage', catalogBytesOf(counts)).usage;
}

function onCores(cpuSeconds: number, memoryMb: number): number {
  return cpuSeconds / Math.min(1, memoryMb / PLATFORM.mbPerCore);
}

function transferSeconds(data: readonly Reading[]): number {
  const waiting = sumOf(data, (reading) => reading.requests) * PLATFORM.secondsPerRead;
  return Math.max(waiting, sumOf(data, (reading) => reading.bytes) / PLATFORM.bytesPerSecond);
}

export class UsageModel {
  /** A shorter block costs nearly as much, as most of the work on it is one hash to the curve. */
  private readonly blockWeight: number;
  private readonly proverMb: number;
  private readonly cpu: NonNullable<Setup['cpuSeconds']>;

  constructor(
    private readonly setup: Setup,
    private readonly blockBytes = DEFAULT_BLOCK_BYTES,
  ) {
    this.blockWeight = Math.max(1, blockBytes / DEFAULT_BLOCK_BYTES);
    this.cpu = setup.cpuSeconds ?? CPU_SECONDS;
    this.proverMb = setup.prover?.cloud === 'azure' ? PLATFORM.azureProverMb : FUNCTION_MB.prover;
  }

  /** What a job uses however little it does. */
  run(kind: 'seal' | 'audit'): Usage {
    const { home, stack } = this.setup;
    const meter = new Meter().merge(this.parameters(kind));
    addCounts(meter, home, kind === 'seal' ? SHAPES.homePerSeal : SHAPES.homePerAudit);
    if (!stack) return meter.usage;
    const { transitions, calls, ...requests } = SHAPES.deployedRun[kind];
    meter.add(stack, 'transition', transitions);
    this.addCalls(meter, stack, kind === 'seal' ? FUNCTION_MB.sealer : FUNCTION_MB.auditor, calls, 0);
    return addCounts(meter, home, requests).usage;
  }

  /** The part of `run` that each store adds. The sealer writes the prover's parameters, and the prover reads them. */
  parameters(kind: 'seal' | 'audit'): Usage {
    const { tags, proverEgress } = this.setup;
    const meter = new Meter().add(tags, 'read', 1);
    if (kind === 'seal') return meter.add(tags, 'write', 1).usage;
    return meter.addBytesRead(tags, this.blockBytes * SHAPES.powersShare, undefined, proverEgress).usage;
  }

  /** A month of a deployment's hourly check: its own part, and the part that each dataset adds. */
  watching(): Record<'shared' | 'dataset', Usage> {
    const { home, stack } = this.setup;
    const { callsPerMonth, perCall, perDataset } = SHAPES.watchdog;
    const call = addCounts(new Meter(), home, perCall);
    if (stack) this.addCalls(call, stack, FUNCTION_MB.auditor, 1, 0);
    const monthOf = ({ usage }: Meter): Usage => new Meter().merge(usage, callsPerMonth).usage;
    return { shared: monthOf(call), dataset: monthOf(addCounts(new Meter(), home, perDataset)) };
  }

  /** The sealer's look for what is new. */
  search({ listings, pagesRead }: ListingWork): Usage {
    const { data, home, stack } = this.setup;
    const meter = new Meter().add(data, 'list', listings).add(home, 'read', pagesRead);
    if (stack) this.addCalls(meter, stack, FUNCTION_MB.sealer, 0, listings * PLATFORM.secondsPerListing);
    return meter.usage;
  }

  sealing(work: SealingWork): Usage {
    const { tags, home, stack, sealerEgress } = this.setup;
    const shards = stack ? work.deployedShards : work.shards;
    const meter = new Meter().merge(this.reading(work.data, sealerEgress));
    meter.add(tags, 'write', shards).add(home, 'write', work.pagesWritten);
    const tagging = onCores(work.blocks * this.blockWeight * this.cpu.sealBlock, FUNCTION_MB.sealer);
    return this.addShards(meter, FUNCTION_MB.sealer, shards, Math.max(tagging, transferSeconds(work.data))).usage;
  }

  rollCall({ listings, proverCalls, shards, pagesRead }: ListingWork): Usage {
    const { data, home, prover } = this.setup;
    const meter = new Meter().add(data, 'list', listings).add(home, 'read', pagesRead);
    const seconds = listings * PLATFORM.secondsPerListing;
    if (prover) this.addCalls(meter, prover, this.proverMb, proverCalls, seconds);
    return this.addShards(meter, FUNCTION_MB.auditor, shards, seconds + proverCalls * PLATFORM.secondsPerCall).usage;
  }

  proving(work: ProvingWork): Usage {
    const { tags, home, prover, proverEgress } = this.setup;
    const meter = new Meter().merge(this.reading(work.data, proverEgress));
    meter.add(tags, 'read', work.tagReads).addBytesRead(tags, work.tagBytes, undefined, proverEgress);
    meter.add(home, 'read', work.pagesRead);

    // Blocks are folded into the proof as they arrive, and the auditor does its part while it waits.
    const blocks = work.blocks * this.blockWeight;
    const proving =
      work.tagReads * PLATFORM.secondsPerRead +
      Math.max(transferSeconds(work.data), onCores(blocks * this.cpu.proveBlock, this.proverMb)) +
      onCores(work.shards * this.blockWeight * this.cpu.proof, this.proverMb);
    if (prover) this.addCalls(meter, prover, this.proverMb, work.shards, proving);
    const verifying = onCores(work.blocks * this.cpu.verifyBlock, FUNCTION_MB.auditor);
    const waiting = proving + work.shards * PLATFORM.secondsPerCall;
    return this.addShards(meter, FUNCTION_MB.auditor, work.shards, Math.max(waiting, verifying)).usage;
  }

  reading(readings: readonly Reading[], egress?: Egress): Usage {
    const { data, kms } = this.setup;
    const meter = new Meter();
    for (const { storageClass, requests, bytes, touchedBytes } of readings) {
      meter.add(data, 'read', requests, storageClass).addBytesRead(data, bytes, storageClass, egress);
      if (kms) meter.add(data, 'kmsCall', requests);
      if (AUTO_TIERED_CLASSES.has(classNameOf(storageClass, data.cloud)))
        meter.add(data, 'wakeUp', Math.max(0, touchedBytes - bytes), storageClass);
    }
    return meter.usage;
  }

  private addShards(meter: Meter, memoryMb: number, shards: number, seconds: number): Meter {
    const { stack, home } = this.setup;
    if (!stack) return meter;
    const { transitions, read, list, write } = SHAPES.deployedShard;
    this.addCalls(meter, stack, memoryMb, shards, seconds);
    return addCounts(meter, home, { read: shards * read, list: shards * list, write: shards * write }).add(
      stack,
      'transition',
      shards * transitions,
    );
  }

  private addCalls(meter: Meter, place: Place, memoryMb: number, calls: number, seconds: number): void {
    const runtime: Runtime =
      place.cloud === 'gcp' ? RUNTIMES.cloudRun : place.cloud === 'azure' ? RUNTIMES.azureFlex : RUNTIMES.lambdaArm64;
    const perCallMs = Math.max(runtime.minimumMs, 1000 * PLATFORM.secondsPerCall + runtime.stepMs / 2);
    meter.addFunctionTime(place, runtime, memoryMb, 1000 * seconds + calls * perCallMs);
    meter.add(place, 'functionCall', calls);
  }
}
