import { parse } from 'yaml';
import { GiB } from '../../layers/base/bytes';
import { RUNTIMES } from '../../layers/cost/meters';
import { formatUsd } from '../../layers/cost/money';
import { AS_IF_ON_S3, PriceBook, pricesSchema } from '../../layers/cost/prices';
import { itemOf, Meter, providerOf } from '../../layers/cost/usage';

const aws = { cloud: 'aws', region: 'us-east-1' };
const frankfurt = { cloud: 'aws', region: 'eu-central-1' };
const bookOf = (yaml) => new PriceBook(pricesSchema.parse(parse(yaml, { schema: 'failsafe' })));
const reads = (place, storageClass) => new Meter().add(place, 'read', 1e6, storageClass).usage;

test.each([
  [128, 3.82, 8.11, 11.52, 29.6],
  [256, 7.44, 15.6, 23.04, 32.3],
  [512, 14.67, 30.57, 46.08, 33.6],
  [1000, 28.55, 59.48, 90, 33.9],
])("reproduces the paper's Table I for %i KB", (kilobytes, seconds, proof, download, saving) => {
  // The paper bills by the started 0.1 s, counts a GB as a million KB, and leaves out request fees.
  const call = new Meter().addCall(aws, { ...RUNTIMES.lambdaX86, stepMs: 100 }, 128, seconds * 1000).usage;
  const microUsd = (usage) => new PriceBook().cost(usage).usd.times(1e6).toNumber();
  const ours = microUsd(call.filter((line) => line.meter !== 'functionCall'));
  const theirs = microUsd(new Meter().add(aws, 'internetEgress', (kilobytes / 1e6) * GiB).usage);
  expect(Math.abs(ours - proof)).toBeLessThan(0.208);
  expect(theirs).toBeCloseTo(download, 6);
  expect(Math.abs(100 * (1 - ours / theirs) - saving)).toBeLessThan(0.2);
});

test.each([
  [frankfurt, 'STANDARD', 'aws, eu-central-1, STANDARD'],
  [{ cloud: 'aws' }, 'STANDARD', 'aws, unknown region, STANDARD'],
  [aws, 'EXPRESS_ONEZONE', 'aws, us-east-1, EXPRESS_ONEZONE'],
  [{ ...aws, provider: providerOf('https://s3.wasabisys.com') }, undefined, 's3.wasabisys.com, us-east-1, STANDARD'],
  [{ cloud: 'constructor' }, undefined, 'constructor, STANDARD'],
])('says that %j %s has no price', (place, storageClass, named) => {
  const usage = reads(place, storageClass);
  expect(new PriceBook().cost(usage).unpriced).toEqual([`Read requests (${named})`]);
  expect(new PriceBook().charge(usage[0]).price).toBeUndefined();
});

test('a folder is free, unless it is priced as if on S3', () => {
  const usage = reads({ cloud: 'local' });
  expect(new PriceBook().cost(usage).usd.toFixed()).toBe('0');
  expect(new PriceBook({}, AS_IF_ON_S3).cost(usage).usd.toFixed()).toBe('0.4');
});

test('keeps how sure each price is', () => {
  const sourceOf = (...item) => new PriceBook().rate(itemOf(...item)).source;
  expect(sourceOf(aws, 'read')).toBe('list');
  expect(sourceOf(aws, 'read', 'GLACIER_IR')).toBe('second-hand');
  expect(sourceOf(aws, 'storage', 'GLACIER_IR')).toBe('memory');
  expect(sourceOf({ cloud: 'aws', region: 'us-west-2' }, 'read')).toBe('memory');
  expect(sourceOf({ cloud: 'aws', provider: providerOf('https://x.r2.cloudflarestorage.com') }, 'read')).toBe('list');
});

test('the narrowest of your own prices wins, and discounts apply to all', () => {
  const prices = bookOf(`
    discount: 10 %
    rates:
      - { cloud: AWS, region: EU-Central-1, class: standard_ia, read: $0.002 }
      - { cloud: aws, region: eu-central-1, like: us-east-1 }
      - { cloud: aws, class: STANDARD_IA, read: 0.003 }
      - { cloud: gcp, discount: 0% }`);
  const usd = (...where) => prices.cost(reads(...where)).usd.toFixed();
  expect(usd(frankfurt, 'STANDARD_IA')).toBe('1.8');
  expect(usd(aws, 'STANDARD_IA')).toBe('2.7');
  expect(usd(frankfurt)).toBe('0.36');
  expect(usd({ cloud: 'gcp', region: 'us-central1' })).toBe('0.4');
  expect(prices.rate(itemOf(frankfurt, 'read')).source).toBe('other-region');
});

test('takes a service by its address, and a class as price lists spell it', () => {
  const prices = bookOf(`
    rates:
      - { cloud: 'https://s3.wasabisys.com/', read: 0.001 }
      - { cloud: aws, class: Standard-IA, read: 0.002 }`);
  expect(prices.cost(reads({ cloud: 'aws', provider: 's3.wasabisys.com' })).usd.toFixed()).toBe('1');
  expect(prices.cost(reads(aws, 'STANDARD_IA')).usd.toFixed()).toBe('2');
});

test.each([
  ['rates: [{ cloud: Google, read: 1 }]', 'expected aws, gcp'],
  ['rates: [{ cloud: Amazon S3, read: 1 }]', 'expected aws, gcp'],
  ['rates: [{ cloud: aws, class: STANDARD., read: 1 }]', 'a storage class'],
  ['rates: [{ cloud: azure, region: West US, read: 1 }]', 'a region'],
  ['rates: [{ cloud: aws., read: 1 }]', 'expected aws, gcp'],
  ['discount: 0.5', 'a percentage'],
  ['discount: 120%', 'a percentage'],
  ['rates: [{ cloud: aws, read: "0,004" }]', 'US dollars'],
  ['rates: [{ cloud: aws, read: -1 }]', 'US dollars'],
  ['rates: [{ cloud: aws, reads: 1 }]', 'reads'],
  ['rates: [{ cloud: aws, like: westus }]', 'with list prices'],
])('refuses %s', (yaml, message) => expect(() => bookOf(yaml)).toThrow(message));

test('shows small amounts with two digits', () => {
  expect([0, 0.0000431, 0.012, 0.125, 1234.5].map((usd) => formatUsd(usd)).join(' ')).toBe(
    '$0.00 $0.000043 $0.012 $0.13 $1,234.50',
  );
});
