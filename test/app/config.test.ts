import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig, parseConfig } from '../../layers/app/settings/config';
import { temporaryFolder } from '../storage/helpers';

const folder = temporaryFolder();
const CLEAN =
  'datasets:\n  2027:\n    location: photos\n    sweep: 90d\n    damage: 1%\n    onChange: reseal\n    exclude: "*.tmp"\n';
const withField = (field) => `datasets:\n  a:\n    location: photos\n    ${field}\n`;

async function load(content) {
  writeFileSync(join(folder, 'safeaudit.yaml'), content);
  return loadConfig(join(folder, 'safeaudit.yaml'));
}

test.each([
  ['as written', CLEAN],
  ['with a byte order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['with other spellings', CLEAN.replace('90d', '90 Days').replace('1%', '0.01').replace('reseal', 'Reseal')],
  ['with a null field', `${CLEAN}    tagStore: null\n`],
  ['with an anchor', CLEAN.replace('sweep: 90d', '<<: [&shared { sweep: 90d }, *shared]')],
  ['with blank lines and a blank field', `\n${CLEAN}\n    sealWithin:\n`],
])('a configuration is read %s, with paths relative to it', async (_, content) => {
  expect((await load(content)).datasets).toEqual({
    2027: {
      location: join(folder, 'photos'),
      sweep: 90 * 86_400_000,
      damage: 0.01,
      onChange: 'reseal',
      exclude: ['*.tmp'],
    },
  });
});

test('an empty file configures nothing', async () => {
  expect((await load('# nothing yet\n')).datasets).toEqual({});
});

test.each([
  [/unknown field "sweeep".*sweep/, withField('sweeep: 90d')],
  [/datasets\.a\.sealWithin: "3m" is not a duration/, withField('sealWithin: 3m')],
  [/datasets\.a\.sweep: .*duration/, withField('sweep: 90')],
  [/datasets\.a\.confidence: "99" is not a share/, withField('confidence: 99')],
  [/datasets\.a\.blockSize: .*power of two/, withField('blockSize: 2MiB')],
  [/datasets\.a\.expire\[0\]\.after/, withField('expire: { prefix: logs/ }')],
  [/datasets\.a\.exclude\[0\]: .*"!"/, withField('exclude: "!keep"')],
  [/datasets\.a\.tagStore: .*two slashes/, withField('tagStore: s3:/tags')],
  [/datasets\.a\.endpoint: (?!.*hunter2).*credentials/, withField('endpoint: https://me:hunter2@s3.example')],
  [/datasets\.a\.location: expected a folder/, 'datasets:\n  a:\n    sweep: 1d\n'],
  [/a name has up to/, 'datasets:\n  ../a:\n    location: photos\n'],
  [/line 4.*unique/, withField('location: other')],
  [/not valid YAML.*line 2/, 'datasets:\n\ta: b\n'],
  [/line 4: .*needs quotes/, withField('exclude: [*.tmp]')],
  [/line 4: .*needs quotes/, withField('exclude: !keep')],
  [/line 4: .*needs quotes/, withField('expire: { prefix: *, after: 1d }')],
  [/line 4: ~ could mean nothing/, withField('tagStore: ~')],
  [/line 2: a second document/, 'datasets: {}\n---\nhome: there\n'],
  [/datasets\.a\.include: write a list/, withField('include: "*.jpg, *.png"')],
  [/expire\[0\]\.prefix: .*not a pattern/, withField('expire: { prefix: logs/*, after: 1d }')],
  [/datasets\.a\.tagStore: variables are not filled in/, withField('tagStore: ${TAGS}')],
  [/unknown field "tag_store" \(write tagStore\)/, withField('tag_store: tags')],
  [/budgetUsd: expected fields, as in \{ perRun/, withField('budgetUsd: 10')],
  [/unknown field "000"/, withField('budgetUsd: { monthly: 1,000 }')],
  [/scheme: expected public or private/, withField('scheme: secret')],
  [/datasets: .*no hyphen/, 'datasets:\n  - location: photos\n'],
  [/datasets\.a\.location: expected a folder/, 'datasets:\n  a:\n'],
  [/UTF-8/, Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  [/over 1 MiB/, Buffer.alloc(2 ** 20 + 1, '#')],
])('a mistake is named: %s', async (message, content) => {
  await expect(load(content)).rejects.toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
});

test('an expiry rule whose prefix was left blank does not excuse the loss of every object', async () => {
  await expect(load(withField('expire:\n      - prefix:\n        after: 30d'))).rejects.toThrow(/expire\[0\]\.prefix/);
});

describe("a dataset is held against what its site's prover reads", () => {
  const serves = {
    a: { location: 'gs://data/a/', tagStore: 'gs://tags' },
    v: { location: 'gs://data/v', tagStore: 'gs://data/v/tags' },
  };
  const sites = { g: { cloud: 'gcp', tagStore: 'gs://tags', serves } };
  const parse = (datasets) => parseConfig({ sites, datasets }, 'safeaudit.yaml');
  const vaultWith = (store) => ({ stores: ['s3://one', 's3://two', 's3://three', store] });

  test.each([
    { a: { location: 'gs://data/a', tagStore: 'gs://tags/' } },
    { a: { location: 'gs://other', site: 'another' } },
    { a: { location: 'gs://other', prover: 'https://prover.example' } },
    { v: vaultWith('gs://data/v') },
  ])('%j is accepted', (datasets) => expect(Object.keys(parse(datasets).datasets)).toEqual(Object.keys(datasets)));

  test.each([{ location: 'gs://data' }, { location: 'gs://data/a', tagStore: 'gs://own' }, vaultWith('gs://data/a')])(
    '%j is refused, as its first audit would be a false alarm',
    (a) => {
      expect(() => parse({ a })).toThrow(/datasets\.a: .*site "g" reads gs:\/\/data\/a and gs:\/\/tags\./);
    },
  );
});
