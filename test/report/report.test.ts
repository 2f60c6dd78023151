import { parse } from 'csv-parse/sync';
import { GiB } from '../../layers/base/bytes';
import { Money, sumMoney } from '../../layers/cost/money';
import { Meter } from '../../layers/cost/usage';
import { renderReport } from '../../layers/report/formats';
import { summaryOf } from '../../layers/report/summary';
import {
  aws,
  dailyRecords,
  gcp,
  HOSTILE_DATASETS,
  manyDatasets,
  record,
  reportOn,
  SAMPLE_DATASETS,
  sampleReport,
} from './sample';

const dollars = (amount) => new Meter().add(aws, 'kmsKey', amount).usage;
const on = (day, fields) => record({ startedAt: `${day}T03:00:00.000Z`, ...fields });
const asJson = async (report) => JSON.parse(await renderReport(await report, 'json'));
const rowsOf = async (report, format) => parse(await renderReport(report, format), { columns: true, bom: true });

test('a month worked out by hand', async () => {
  const terms = {
    monthlyBudgetUsd: '40',
    protected: { bytes: 2048 * GiB, objects: 10, since: '2026-05-01T00:00:00.000Z' },
    deployment: { name: 'main', shared: dollars(31), dataset: dollars(6.2) },
  };
  const report = await asJson(
    reportOn(
      [
        on('2026-12-30', { usage: dollars(7) }),
        on('2027-01-03', { ...terms, labels: { team: 'Old' }, usage: dollars(4), verdict: 'damaged' }),
        on('2027-01-06', { ...terms, labels: { team: 'Shared' }, usage: dollars(6), verdict: 'intact' }),
        on('2027-01-09', { dataset: 'new', kind: 'seal', oneOff: true, usage: dollars(100) }),
        on('2027-02-01', { usage: dollars(1000) }),
      ],
      { now: '2027-01-10T12:00:00Z' },
    ),
  );
  expect(report).toMatchObject({
    total: { usd: 122, oneOffUsd: 100, recurringUsd: 22 },
    forecast: { usd: 168.2, recurringUsd: 68.2 },
    lastMonth: { usd: 7 },
    budget: { usd: 40, spentUsd: 10, forecastUsd: 31 },
    usdPerTiB: 34.1,
    audits: { intact: 1, damaged: 1 },
    datasets: [{ name: 'media', lastVerdict: 'intact' }, { name: 'new' }],
  });
  expect(report.by.group.map(({ name, pool, usd }) => [name, pool, usd])).toEqual([
    ['Shared', undefined, 7],
    ['Old', undefined, 5],
    ['Unallocated', 'unallocated', 100],
    ['Shared', 'shared', 10],
  ]);
});

test('savings are priced for what was proved', async () => {
  const usage = [...dollars(1), ...new Meter().addBytesRead(aws, 100 * GiB).usage];
  const { savings } = await asJson(reportOn([record({ usage, provedBytes: 100 * GiB })]));
  expect(savings[0]).toMatchObject({ alternativeUsd: 9, safeAuditUsd: 1, savedUsd: 8 });
});

test('a vault is compared at the prices of each of its stores, wherever most was read', async () => {
  const holding = { bytes: 200 * GiB, objects: 2, since: '2027-01-01T00:00:00.000Z', places: [aws, gcp] };
  const usage = new Meter().addBytesRead({ cloud: 'local' }, 900 * GiB).usage;
  const { savings } = await asJson(reportOn([record({ usage, protected: holding, provedBytes: 20 * GiB })]));
  expect(savings).toMatchObject([
    { alternativeUsd: 2.1, alternativeBytes: 20 * GiB },
    { alternativeUsd: 21, alternativeBytes: 200 * GiB, provedBytes: 20 * GiB },
  ]);
});

test('a download or a repair is not repeated in the forecast, and only a repair counts against the budget', async () => {
  const job = (kind, usd) => on('2027-01-01', { kind, usage: dollars(usd), monthlyBudgetUsd: '100' });
  const records = [job('get', 50), job('restore', 20), job('volume-repair', 5), job('put', 1)];
  expect(await asJson(reportOn(records, { now: '2027-01-01T12:00:00Z' }))).toMatchObject({
    total: { usd: 76, recurringUsd: 1 },
    forecast: { usd: 106 },
    budget: { spentUsd: 6, forecastUsd: 36 },
  });
});

test.each([
  [1, 31],
  [7, 31 / 7],
  [31, 1],
])('an audit every %i days is forecast by its schedule', async (days, usd) => {
  const audit = on('2027-01-01', { usage: dollars(1), verdict: 'intact', auditPeriodMs: days * 86_400_000 });
  const { forecast } = await asJson(reportOn([audit], { now: '2027-01-01T12:00:00Z' }));
  expect(forecast.usd).toBeCloseTo(usd, 8);
});

test('names the datasets that no audit looked at, once the month is over', async () => {
  const records = [on('2026-12-05', { dataset: 'stopped' }), on('2027-01-05', { dataset: 'new', kind: 'seal' })];
  const bodyAt = async (now) => summaryOf(await reportOn(records, { now })).body;
  expect(await bodyAt('2027-02-01T00:00:00Z')).toContain('No audit ran this month for new, stopped.');
  expect(await bodyAt('2027-01-31T12:00:00Z')).toMatch(/^(?!.*No audit ran).*to day 31/s);
});

test("the email's teams add up to its total, however many there are", async () => {
  const records = Array.from({ length: 30 }, (_, i) =>
    record({ dataset: `d${i}`, labels: { team: `t${i}` }, usage: dollars(1.005) }),
  );
  const { subject, body } = summaryOf(await reportOn(records));
  const cents = [...body.split('By team:')[1].matchAll(/\$(\d+)\.(\d\d)/g)].map(([, a, b]) => Number(a + b));
  expect([subject, cents.reduce((a, b) => a + b)]).toEqual([expect.stringContaining('$30.15'), 3015]);
});

test.each([
  ['sample', SAMPLE_DATASETS],
  ['hostile', HOSTILE_DATASETS],
])('every format of the %s report has the same total', async (_, datasets) => {
  const report = await sampleReport(datasets);
  const json = await asJson(report);
  const columns = [
    (await rowsOf(report, 'csv')).map((row) => row.estimated_cost_usd),
    (await rowsOf(report, 'focus')).map((row) => row.BilledCost),
    ...[json.charges, [json.total], ...Object.values(json.by)].map((rows) => rows.map(({ usd }) => usd)),
  ];
  for (const column of columns) expect(sumMoney(column.map((usd) => new Money(usd || 0)))).toEqual(report.total.usd);
  expect(summaryOf(report).subject).toContain(`$${report.total.usd.toFixed(2)}`);
});

test("a month's total depends neither on the order of records nor on the report it is in", async () => {
  const records = SAMPLE_DATASETS.flatMap((dataset) => [...dailyRecords(dataset, Date.parse('2027-01-21'))]);
  const december = await reportOn(records.toReversed(), { month: '2026-12' });
  expect((await reportOn(records)).lastMonth).toEqual(december.total);
  expect(december.forecast).toEqual(december.total);
});

test('labels stay text, and unknown costs stay unknown', async () => {
  const report = await sampleReport(HOSTILE_DATASETS);
  const rows = await rowsOf(report, 'csv');
  const cells = [...rows, ...(await rowsOf(report, 'focus'))].flatMap(Object.values);
  expect(cells.filter((cell) => /^[=+@\-\t\r]/.test(cell))).toEqual([]);
  expect(cells).toContain("'=1+1");
  expect(rows.find((row) => row.region === 'ap-south-2')).toMatchObject({
    estimated_cost_usd: '',
    price_source: 'unknown',
  });
  expect(summaryOf(report).body).toMatch(/at least.*true cost is higher/s);
  expect(summaryOf(report).body).not.toMatch(/[\r\u202e]/);
});

test('a year of daily runs gives a trend of twelve months, and a total of the last alone', async () => {
  const report = await sampleReport(manyDatasets(3, '2026-02-01'), { now: '2027-02-01T00:00:00Z' });
  expect([report.months.length, report.jobs]).toEqual([12, 93]);
});
