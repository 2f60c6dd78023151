/** What can be counted, and the unit in which each is priced. */
import { GiB } from '../base/bytes';

/** Usage is counted in whole small units, such as bytes. `size` of them make one priced unit. */
export const UNITS = {
  requests: { name: '1000 Requests', size: 1000 },
  bytes: { name: 'GiB', size: GiB },
  byteMonths: { name: 'GiB-Months', size: GiB },
  megabyteMs: { name: 'GiB-Seconds', size: 1024 * 1000 },
  cpuMs: { name: 'Core-Seconds', size: 1000 },
  calls: { name: '1000000 Requests', size: 1_000_000 },
  transitions: { name: '1000 Transitions', size: 1000 },
  objects: { name: '1000000 Objects', size: 1_000_000 },
  jobs: { name: 'Jobs', size: 1 },
  months: { name: 'Months', size: 1 },
} as const;

export type Service = 'storage' | 'network' | 'functions' | 'workflow' | 'monitoring' | 'keys' | 'secrets';

interface MeterInfo {
  readonly label: string;
  readonly unit: keyof typeof UNITS;
  readonly service: Service;
  /** Whether its price depends on the storage class. */
  readonly byClass?: true;
}

const meters = {
  read: { label: 'Read requests', unit: 'requests', service: 'storage', byClass: true },
  stat: { label: 'Metadata requests', unit: 'requests', service: 'storage', byClass: true },
  write: { label: 'Write requests', unit: 'requests', service: 'storage', byClass: true },
  list: { label: 'Listing requests', unit: 'requests', service: 'storage' },
  delete: { label: 'Delete requests', unit: 'requests', service: 'storage' },
  retrieval: { label: 'Data retrieval', unit: 'bytes', service: 'storage', byClass: true },
  wakeUp: { label: 'Moves to a costlier storage tier (at most)', unit: 'bytes', service: 'storage', byClass: true },
  storage: { label: 'Storage', unit: 'byteMonths', service: 'storage', byClass: true },
  internetEgress: { label: 'Transfer to the internet', unit: 'bytes', service: 'network' },
  regionEgress: { label: 'Transfer between regions', unit: 'bytes', service: 'network' },
  functionMemory: { label: 'Computing time', unit: 'megabyteMs', service: 'functions' },
  functionMemoryX86: { label: 'Computing time (x86)', unit: 'megabyteMs', service: 'functions' },
  functionCpu: { label: 'Processor time', unit: 'cpuMs', service: 'functions' },
  functionCall: { label: 'Computing requests', unit: 'calls', service: 'functions' },
  transition: { label: 'Workflow steps', unit: 'transitions', service: 'workflow' },
  kmsCall: { label: 'Encryption key requests', unit: 'requests', service: 'keys' },
  kmsKey: { label: 'Encryption keys', unit: 'months', service: 'keys' },
  secret: { label: 'Stored passwords and keys', unit: 'months', service: 'secrets' },
  metric: { label: 'Monitoring figures', unit: 'months', service: 'monitoring' },
  alarm: { label: 'Alarms', unit: 'months', service: 'monitoring' },
  dashboard: { label: 'Dashboard', unit: 'months', service: 'monitoring' },
  checksumBytes: { label: 'Checksum job data', unit: 'bytes', service: 'storage' },
  checksumObject: { label: 'Checksum job objects', unit: 'objects', service: 'storage' },
  checksumJob: { label: 'Checksum jobs', unit: 'jobs', service: 'storage' },
} as const satisfies Record<string, MeterInfo>;

export type MeterName = keyof typeof meters;
export const METERS: Readonly<Record<MeterName, MeterInfo>> = meters;
export const METER_NAMES = Object.keys(meters) as MeterName[];

/** How a function service turns a call's duration into a bill. */
export interface Runtime {
  readonly meter: 'functionMemory' | 'functionMemoryX86';
  readonly stepMs: number;
  readonly minimumMs: number;
  /** Where the CPU is billed apart from the memory. */
  readonly billedCpus?: number;
}

export const RUNTIMES = {
  lambdaArm64: { meter: 'functionMemory', stepMs: 1, minimumMs: 1 },
  lambdaX86: { meter: 'functionMemoryX86', stepMs: 1, minimumMs: 1 },
  cloudRun: { meter: 'functionMemory', stepMs: 100, minimumMs: 100, billedCpus: 1 },
  azureFlex: { meter: 'functionMemory', stepMs: 100, minimumMs: 1000 },
} as const satisfies Record<string, Runtime>;

/** Reading an object in one of these moves all of it back to the dearest tier. */
export const AUTO_TIERED_CLASSES: ReadonlySet<string> = new Set(['INTELLIGENT_TIERING', 'AUTOCLASS']);

/** Whether objects of this class must be restored before they can be read. Google's Archive class need not be. */
export function isOffline(cloud: string, storageClass: string): boolean {
  return ['GLACIER', 'DEEP_ARCHIVE'].includes(storageClass) || (cloud === 'azure' && storageClass === 'ARCHIVE');
}
