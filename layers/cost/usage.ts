/** What a job used, as quantities without prices. */
import { z } from 'zod';
import { KiB, MiB } from '../base/bytes';
import type { StoreRequest } from '../storage/store';
import { AUTO_TIERED_CLASSES, METER_NAMES, type MeterName, METERS, type Runtime, type UNITS } from './meters';

const MAX_LINES = 2000;
/** Class names come from stores. Past this many lines, new ones are counted together. */
const MAX_LINES_BY_CLASS = 500;
const MAX_REPORTED_LINES = 64;
const MAX_QUANTITY = 1e24;
const MAX_NAME_CHARS = 100;
const MAX_FUNCTION_MB = 10_240;
/** How far a prover's figures may exceed the work it was given, as its own retries are billed too. */
const REPORTED_SLACK = 5;

/** The `cloud` of folders and of your own machines. */
export const LOCAL = 'local';
export const OTHER_CLASS = 'OTHER';

export type Egress = 'internet' | 'region';

/** Who bills for something. */
export interface Place {
  /** `aws`, `gcp`, `azure` or `local`. */
  readonly cloud: string;
  /** Without one, prices are unknown. */
  readonly region?: string;
  /** An S3-compatible service, which bills in the cloud's stead. See `providerOf`. */
  readonly provider?: string;
}

const nameSchema = z.string().regex(new RegExp(`^[\\w.-]{1,${MAX_NAME_CHARS}}$`));

const lineSchema = z.strictObject({
  cloud: nameSchema,
  region: nameSchema.optional(),
  storageClass: nameSchema.optional(),
  meter: z.enum(METER_NAMES),
  /** The figure is a prover's own word. */
  reported: z.literal(true).optional(),
  /** In the meter's small unit: requests, bytes, or megabytes times milliseconds. */
  quantity: z.number().min(0).max(MAX_QUANTITY),
});
/** A place as usage names it, with the provider in the cloud's stead. */
export const billedPlaceSchema = lineSchema.pick({ cloud: true, region: true });
export const usageSchema = z.array(lineSchema).max(MAX_LINES);
const reportedSchema = z.array(lineSchema).max(MAX_REPORTED_LINES);

export type UsageLine = z.infer<typeof lineSchema>;
export type Usage = UsageLine[];
/** All that a price depends on. */
export type Item = Omit<UsageLine, 'quantity' | 'reported'>;

/** The work that one call gave a prover, and how long the caller waited for it. */
export interface ProverCall {
  /** Spans, keys to look at, or entries listed. */
  readonly items: number;
  readonly bytes: number;
  readonly elapsedMs: number;
}

/** The name under which an S3-compatible service is priced: `r2`, or else its host name. Undefined for AWS. */
export function providerOf(endpoint: string): string | undefined {
  const { hostname } = new URL(endpoint);
  if (hostname.endsWith('.amazonaws.com')) return undefined;
  return hostname.endsWith('.r2.cloudflarestorage.com') ? 'r2' : hostname;
}

export function billerOf({ cloud, provider }: Place): string {
  return toName(provider ?? cloud).toLowerCase();
}

export function classNameOf(storageClass: string | undefined, cloud: string): string {
  // Price lists write "Standard-IA" for what the API calls STANDARD_IA.
  return toName(storageClass || (cloud === 'azure' ? 'HOT' : 'STANDARD'))
    .toUpperCase()
    .replaceAll('-', '_');
}

function toName(text: string): string {
  return text.slice(0, MAX_NAME_CHARS).replace(/[^\w.-]/g, '_');
}

export function billedPlaceOf(place: Place): z.infer<typeof billedPlaceSchema> {
  return { cloud: billerOf(place), ...(place.region && { region: toName(place.region).toLowerCase() }) };
}

export function itemOf(place: Place, meter: MeterName, storageClass?: string): Item {
  return {
    ...billedPlaceOf(place),
    ...(METERS[meter].byClass && { storageClass: classNameOf(storageClass, place.cloud) }),
    meter,
  };
}

export function keyOf({ cloud, region = '', storageClass = '', meter, reported }: Item & Partial<UsageLine>): string {
  return `${cloud} ${region} ${meter} ${storageClass} ${reported ? 'reported' : ''}`;
}

/** Adds up what a job uses. */
export class Meter {
  private readonly lines = new Map<string, UsageLine>();
  private reportedLines = 0;

  /** Plain JSON, in a fixed order. */
  get usage(): Usage {
    return [...this.lines].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, line]) => ({ ...line }));
  }

  add(place: Place, meter: MeterName, quantity: number, storageClass?: string): this {
    return this.addLine({ ...itemOf(place, meter, storageClass), quantity });
  }

  /** Adds usage that was metered by a trusted step, `times` over. */
  merge(usage: readonly UsageLine[], times = 1): this {
    for (const line of usage) this.addLine({ ...line, quantity: line.quantity * times });
    return this;
  }

  /** `egress` says that what is read leaves the store's region or its cloud. */
  listener(place: Place, egress?: Egress): (request: StoreRequest) => void {
    return ({ kind, bytes, storageClass, kmsCall }) => {
      this.add(place, kind, 1, storageClass);
      if (kmsCall) this.add(place, 'kmsCall', 1);
      if (kind === 'read') this.addBytesRead(place, bytes, storageClass, egress);
    };
  }

  /** A read wakes its whole object, which a request does not show. Add the unread rest to `wakeUp` where it is known. */
  addBytesRead(place: Place, bytes: number, storageClass?: string, egress?: Egress): this {
    if (egress) this.add(place, `${egress}Egress`, bytes);
    if (AUTO_TIERED_CLASSES.has(classNameOf(storageClass, place.cloud))) this.add(place, 'wakeUp', bytes, storageClass);
    return this.add(place, 'retrieval', bytes, storageClass);
  }

  /** One call of a function, rounded up as its service bills it. */
  addCall(place: Place, runtime: Runtime, memoryMb: number, elapsedMs: number): this {
    const billedMs = Math.max(runtime.minimumMs, Math.ceil(elapsedMs / runtime.stepMs) * runtime.stepMs);
    return this.addFunctionTime(place, runtime, memoryMb, billedMs).add(place, 'functionCall', 1);
  }

  addFunctionTime(place: Place, runtime: Runtime, memoryMb: number, billedMs: number): this {
    return this.add(place, runtime.meter, memoryMb * billedMs).add(
      place,
      'functionCpu',
      (runtime.billedCpus ?? 0) * billedMs,
    );
  }

  /**
   * Adds what a prover says that one call used, marked as its word and cut to what that call could have used.
   * Returns false if anything was cut, or if it was not usage at all.
   */
  addReported(untrusted: unknown, call: ProverCall): boolean {
    const lines = reportedSchema.safeParse(untrusted).data;
    const spent = new Map<MeterName, number>();
    let whole = lines !== undefined;
    for (const { meter, ...line } of lines ?? []) {
      const allowed = Math.min(line.quantity, ceilingOf(METERS[meter].unit, call) - (spent.get(meter) ?? 0));
      const marked = { ...itemOf(line, meter, line.storageClass), reported: true, quantity: allowed } as const;
      const fits = this.lines.has(keyOf(marked)) || this.reportedLines++ < MAX_REPORTED_LINES;
      if (fits) this.addLine(marked);
      spent.set(meter, (spent.get(meter) ?? 0) + allowed);
      whole &&= fits && allowed === line.quantity;
    }
    return whole;
  }

  private addLine(line: UsageLine): this {
    if (line.quantity === 0) return this;
    const isOneTooMany = line.storageClass && this.lines.size >= MAX_LINES_BY_CLASS && !this.lines.has(keyOf(line));
    if (isOneTooMany) line.storageClass = OTHER_CLASS;
    const key = keyOf(line);
    const known = this.lines.get(key);
    if (known) known.quantity += line.quantity;
    else this.lines.set(key, line);
    return this;
  }
}

function ceilingOf(unit: keyof typeof UNITS, { items, bytes, elapsedMs }: ProverCall): number {
  // A start-up is billed too, and some services bill a whole second.
  const billedMs = Math.ceil(elapsedMs) + 1000;
  switch (unit) {
    case 'requests':
      return REPORTED_SLACK * (3 * items + Math.ceil(bytes / MiB) + 10);
    case 'bytes':
      // Besides its blocks, a span can need all of its segment's tags; and there are the prover's parameters.
      return REPORTED_SLACK * (bytes + items * 384 * KiB + 4 * MiB);
    case 'megabyteMs':
      return billedMs * MAX_FUNCTION_MB;
    case 'cpuMs':
      return billedMs * 8;
    case 'calls':
      return 1;
    default:
      return 0;
  }
}

export function quantityOf(usage: readonly UsageLine[], ...meters: MeterName[]): number {
  return usage.reduce((sum, line) => sum + (meters.includes(line.meter) ? line.quantity : 0), 0);
}
