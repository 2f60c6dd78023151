/** What audits would cost at this machine's speed, and how a report copes with a year of records. */
import assert from 'node:assert/strict';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { GiB, MiB } from '../../../layers/base/bytes';
import { isoTime } from '../../../layers/base/codec';
import { DAY_MS } from '../../../layers/base/time';
import { estimate } from '../../../layers/cost/estimate';
import { ListingSummary } from '../../../layers/cost/listing-summary';
import { type Setup, storedUsage, UsageModel } from '../../../layers/cost/model';
import { PriceBook } from '../../../layers/cost/prices';
import { CPU_SECONDS } from '../../../layers/cost/shapes';
import { listingWork, sampleWork, totalOf } from '../../../layers/cost/work';
import { writeUsage } from '../../../layers/cost/usage-log';
import { DEFAULT_BLOCK_BYTES } from '../../../layers/crypto/blocks';
import { startOf } from '../../../layers/report/calendar';
import { SafeAuditCommand, type Timed } from './commands';
import { randomFiles } from './files';
import { primitives } from './primitives';
import { type Bench, inTurns, type Row, scaled } from './suite';

const AWS = { cloud: 'aws', region: 'us-east-1' };
const DEPLOYED: Setup = { data: AWS, tags: AWS, home: AWS, stack: AWS, prover: AWS };
const TEBIBYTE = ListingSummary.uniform(1024 * GiB, 1024);
const FULL_AUDIT_USD = 0.4;
const SAMPLE_USD = 0.002;
const SAMPLE_BLOCKS = 459;
const YEAR = 2026;
const DATASETS = 100;
const REPORT_BYTES = 512 * MiB;

async function* modelled(bench: Bench): AsyncGenerator<Row> {
  const rows: Row[] = [];
  for await (const row of primitives(bench)) rows.push(row);
  const perBlock = (name: string): number =>
    DEFAULT_BLOCK_BYTES / 1e6 / rows.find(({ what }) => what.startsWith(`${name} on`))!.figures.MBPerSecond!;
  const measured = { sealBlock: perBlock('seal'), proveBlock: perBlock('prove'), verifyBlock: perBlock('verify') };
  const setup = { ...DEPLOYED, cpuSeconds: { ...CPU_SECONDS, ...measured } };
  const { usd, alternatives } = estimate(TEBIBYTE, setup, new PriceBook());
  yield {
    what: 'A full audit of 1 TiB on S3, modelled from CPU time, over $0.40',
    measured: usd.fullAudit! / FULL_AUDIT_USD,
    target: { atMost: 1 },
    figures: { fullAuditUsd: usd.fullAudit!, sealUsd: usd.seal!, downloadUsd: alternatives.download! },
  };
  const sampleUsd = usd.audit! - usd.rollCall!;
  yield {
    what: 'A sampled audit of it, less the roll call, over $0.002',
    measured: sampleUsd / SAMPLE_USD,
    target: { atMost: 1 },
    figures: { sampleMilliUsd: 1000 * sampleUsd, rollCallMilliUsd: 1000 * usd.rollCall! },
  };
}

/** A home with one audit a day for each dataset. The function returned reports on its whole year. */
async function yearOf(bench: Bench, datasets: number): Promise<() => Promise<Timed & { records: number }>> {
  const command = new SafeAuditCommand(await randomFiles(join(bench.scratch, `year-${datasets}`), 0, 0));
  await command.run('key', 'create');
  // A folder's own store would flush each file.
  async function put(key: string, bytes: Uint8Array): Promise<void> {
    await mkdir(dirname(join(command.home, key)), { recursive: true });
    await writeFile(join(command.home, key), bytes);
  }
  const [model, prices, total] = [new UsageModel(DEPLOYED), new PriceBook(), totalOf(TEBIBYTE.bands)];
  const proving = model.proving(sampleWork(TEBIBYTE.bands, SAMPLE_BLOCKS));
  const firstMs = startOf(`${YEAR}-01`);
  const audit = {
    kind: 'audit',
    verdict: 'intact' as const,
    usage: [...model.run('audit'), ...model.rollCall(listingWork(total)), ...proving],
    stored: storedUsage(DEPLOYED, total),
    protected: { bytes: total.bytes, objects: total.objects, since: isoTime(firstMs) },
  };
  let records = 0;
  for (let ms = firstMs; ms < startOf(`${YEAR + 1}-01`); ms += DAY_MS) {
    const job = { ...audit, jobId: String(ms), startedAt: isoTime(ms), finishedAt: isoTime(ms) };
    for (let i = 0; i < datasets; i++, records++)
      await writeUsage({ put }, { ...job, dataset: `dataset-${i}`, labels: { team: `team-${i % 8}` } }, prices);
  }
  return async () => {
    const options = ['--month', `${YEAR}-12`, '--months', '12', '--out', `${command.home}.html`];
    const result = await command.run<{ totalUsd: number }>('report', ...options);
    assert.ok(result.report.totalUsd > 0);
    return { ...result, records };
  };
}

async function* reporting(bench: Bench): AsyncGenerator<Row> {
  const { all, quarter } = await inTurns(bench, {
    all: await yearOf(bench, scaled(bench, DATASETS)),
    quarter: await yearOf(bench, scaled(bench, DATASETS / 4)),
  });
  yield {
    what: 'A report on a year of daily audits of 100 datasets: peak memory, over 512 MiB',
    measured: all.peakBytes / REPORT_BYTES,
    target: { atMost: 1 },
    figures: { records: all.records, peakMiB: all.peakBytes / MiB },
  };
  yield {
    what: 'Its CPU time for each record, against that with a quarter of the datasets',
    measured: all.cpuSeconds / all.records / (quarter.cpuSeconds / quarter.records),
    target: { atMost: 1.25 },
    figures: { cpuSeconds: all.cpuSeconds, quarterCpuSeconds: quarter.cpuSeconds },
  };
}

export async function* costs(bench: Bench): AsyncGenerator<Row> {
  yield* modelled(bench);
  yield* reporting(bench);
}
