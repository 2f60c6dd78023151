/** `estimate` and `report`, as a user runs them. */
import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { Shell, usageError } from '../support/command';
import { Harness } from '../support/harness';

const amount = expect.any(Number);

describe('estimate', () => {
  test('prices a dataset that does not exist', async () => {
    const result = await new Shell().json('estimate', '--cloud', 'aws', '--size', '10TiB', '--objects', '1000000');
    expect(result).toMatchObject({
      exit: 0,
      objects: 1_000_000,
      usd: { seal: amount, audit: amount, fullAudit: amount, monthly: amount },
      alternatives: { download: amount, sampledDownload: amount, providerChecksum: amount },
    });
    expect(result.usd.fullAudit).toBeLessThan(result.alternatives.download / 100);
  });

  test('prices a folder from its listing, creates nothing, and says what would be cheaper', async () => {
    const shell = new Shell().write({ 'photos/a': 'one', 'photos/b/c': 'three' });
    const { code, stdout } = await shell.run('estimate', 'photos');
    expect(code).toBe(0);
    expect(stdout).toMatch(/^2 objects \(8 B\).*not the cheapest choice.*Priced as if/s);
    expect(existsSync(shell.path('.safeaudit'))).toBe(false);
  });

  test('says what a month holds, in parts that add up', async () => {
    const { stdout } = await new Shell().run('estimate', '--size', '7TiB', '--sweep', '30d');
    const rows = [...stdout.matchAll(/^(A month| {2}\S.*?) +\$(\d+)\.(\d\d)\b/gm)];
    const [month, ...parts] = rows.map(([, , dollars, cents]) => Number(dollars + cents));
    expect(parts.reduce((a, b) => a + b)).toBe(month);
    expect(stdout).toMatch(/30 sampled audits.*every block in 30 days/s);
  });

  test('counts requests to KMS where the dataset names a key', async () => {
    const sealUsd = async (dataset) => {
      const h = new Harness({ dataset: { region: 'us-east-1', ...dataset } });
      await h.write('a', 10);
      return (await h.safe.estimate('data')).usd.seal;
    };
    const kmsKeys = ['arn:aws:kms:us-east-1:111111111111:key/11111111-1111-1111-1111-111111111111'];
    expect((await sealUsd({ kmsKeys })) - (await sealUsd({}))).toBeCloseTo(0.000003, 9);
  });

  test('gives no figure for a region of unknown price, and refuses to guess a dataset', async () => {
    const shell = new Shell();
    expect(await shell.json('estimate', '--size', '1TiB', '--region', 'ap-south-2')).toMatchObject({
      usd: { seal: null, monthly: null },
    });
    expect(await shell.json('estimate')).toMatchObject(usageError(/--size 10TiB/));
  });
});

describe('report', () => {
  const shell = new Shell();

  beforeAll(async () => {
    const config = 'datasets:\r  photos:\r    location: photos\r    labels: { team: "=1+1" }\r';
    await shell.write({ 'photos/a': 'one', 'safeaudit.yaml': config }).seal('photos');
  });

  test("takes the format from the file's name, and every format has the same total", async () => {
    const write = async (file) => {
      const { totalUsd } = await shell.json('report', '--as-if-s3', '--out', file);
      return { totalUsd, text: readFileSync(shell.path(file), 'utf8') };
    };
    const [json, csv, focus, html] = await Promise.all(['r.json', 'r.csv', 'r.focus.csv', 'r.html'].map(write));
    const sumOf = ({ text }, column) =>
      parse(text, { bom: true, columns: true }).reduce((sum, row) => sum + Number(row[column]), 0);
    expect(json.totalUsd).toBeGreaterThan(0);
    for (const usd of [JSON.parse(json.text).total.usd, sumOf(csv, 'estimated_cost_usd'), sumOf(focus, 'BilledCost')])
      expect(usd).toBeCloseTo(json.totalUsd, 10);
    expect(csv.text).toContain("'=1+1");
    expect(html.text).toMatch(/^<!doctype html>/i);
  });

  test('refuses a month that is none, a file that it cannot write, and a home that is not there', async () => {
    expect(await shell.json('report', '--month', '2027-13')).toMatchObject(usageError(/not a month/));
    expect(await shell.json('report', '--out', 'r.xlsx')).toMatchObject(usageError(/Name a \.csv/));
    expect(await shell.json('report', '--home', 'typo')).toMatchObject(usageError(/has no identity/));
  });
});
