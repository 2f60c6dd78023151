/** Made-up datasets, whose usage comes from the cost model. */
import { GiB } from '../../layers/base/bytes';
import { DAY_MS } from '../../layers/base/time';
import { ListingSummary } from '../../layers/cost/listing-summary';
import { DATASET_INVENTORY, fixedUsage, storedUsage, UsageModel } from '../../layers/cost/model';
import { PriceBook } from '../../layers/cost/prices';
import { Meter } from '../../layers/cost/usage';
import { fullWork, listingWork, sampleWork, sealingWork, totalOf } from '../../layers/cost/work';
import { buildReport } from '../../layers/report/report';

export const aws = { cloud: 'aws', region: 'us-east-1' };
export const gcp = { cloud: 'gcp', region: 'us-central1' };
const deployment = {
  name: 'main',
  shared: fixedUsage(aws, { dashboard: 1, alarm: 3, metric: 2, secret: 2, kmsKey: 1 }),
  dataset: fixedUsage(aws, DATASET_INVENTORY),
};

export function record(fields = {}) {
  const at = fields.startedAt ?? '2027-01-10T03:00:00.000Z';
  const job = { format: 1, dataset: 'media', labels: {}, jobId: 'job', kind: 'audit', usage: [] };
  return { ...job, startedAt: at, finishedAt: at, ...fields };
}

/** A first seal, and then an audit a day. */
export function* dailyRecords({ name, tib, objects, since, place = aws, storageClass, labels = {}, budget }, untilMs) {
  const setup = { data: place, tags: place, home: aws, stack: aws, prover: place };
  const model = new UsageModel(setup);
  const { bands } = ListingSummary.uniform(Math.round(tib * 1024 * GiB), objects, storageClass);
  const total = totalOf(bands);
  const audit = new Meter()
    .merge([...model.run('audit'), ...model.rollCall(listingWork(total)), ...model.proving(sampleWork(bands, 459))])
    .merge(model.proving(fullWork(bands)), 1 / 90).usage;
  const firstMs = Date.parse(`${since}T03:00:00Z`);
  const facts = {
    dataset: name,
    labels,
    monthlyBudgetUsd: budget,
    protected: { bytes: total.bytes, objects, since: new Date(firstMs).toISOString() },
    stored: storedUsage(setup, total),
    deployment,
  };
  const sealing = model.sealing(sealingWork(bands));
  yield record({ ...facts, kind: 'seal', oneOff: true, startedAt: facts.protected.since, usage: sealing });
  for (let ms = firstMs + DAY_MS; ms < untilMs; ms += DAY_MS) {
    const proved = { provedBytes: Math.round(total.bytes / 90), verdict: 'intact' };
    yield record({ ...facts, ...proved, jobId: `job-${ms}`, startedAt: new Date(ms).toISOString(), usage: audit });
  }
}

export const SAMPLE_DATASETS = [
  { name: 'masters', tib: 320, objects: 410_000, since: '2026-08-04', labels: { team: 'Video' }, budget: '60' },
  {
    name: 'genomes',
    tib: 140,
    objects: 90_000,
    since: '2026-10-12',
    labels: { team: 'Research' },
    budget: '40',
    place: gcp,
  },
  { name: 'microscopy', tib: 75, objects: 2_000_000, since: '2027-01-11', labels: { team: 'Research' }, budget: '15' },
  {
    name: 'contracts',
    tib: 3,
    objects: 800_000,
    since: '2026-08-20',
    labels: { team: 'Legal' },
    budget: '20',
    storageClass: 'STANDARD_IA',
  },
  { name: 'db-backups', tib: 48, objects: 12_000, since: '2026-09-02', budget: '10' },
];

export function reportOn(records, { now = '2027-01-21T12:00:00Z', ...options } = {}) {
  return buildReport(records, { month: '2027-01', prices: new PriceBook(), nowMs: Date.parse(now), ...options });
}

export function sampleReport(datasets = SAMPLE_DATASETS, options = {}) {
  const records = (function* () {
    for (const dataset of datasets) yield* dailyRecords(dataset, Date.parse(options.now ?? '2027-01-21T12:00:00Z'));
  })();
  return reportOn(records, { account: 'Sample data: made-up datasets', ...options });
}

export function manyDatasets(count, since) {
  return Array.from({ length: count }, (_, i) => ({
    name: `dataset-${i}`,
    tib: 0.01 + ((i * 37) % 50),
    objects: 1000 + i * 997,
    since,
    labels: i % 9 === 0 ? {} : { team: `Team ${i % 8}` },
    budget: '5',
  }));
}

export const HOSTILE_LABELS = [
  '=1+1',
  '<script>document.title="run"</script>',
  '"><img src=x onerror=alert(1)>',
  '@SUM(A1),"x"\r\n+2;=3',
  'Shared',
  `Zürich \u202e${'W'.repeat(240)}`,
];

export const HOSTILE_DATASETS = HOSTILE_LABELS.map((team, i) => ({
  name: `${'n'.repeat(60)}-${i}`,
  tib: 1 + i,
  objects: 5000,
  since: '2026-12-20',
  labels: { team, '<b>=key': team },
  budget: '0.1',
  place: i === 0 ? { cloud: 'aws', region: 'ap-south-2' } : aws,
}));
