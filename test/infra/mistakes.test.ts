import { Aws, Stack } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { StorageSide } from '../../infra/cdk';
import { budgetUsd, datasetsOf, ownApp } from './examples';
import { appOf, newApp } from './synth';

describe('mistakes fail at synth, naming the field', () => {
  const media = { location: 's3://media', schedule: 'daily', budgetUsd };
  test.each([
    ['datasets.media.schedule', { datasets: { media: { location: 's3://media' } } }],
    ['datasets.media.schedule', { datasets: { media: { ...media, schedule: 'often' } } }],
    ['datasets.media.budgetUsd.monthly', { datasets: { media: { ...media, budgetUsd: { perRun: 1 } } } }],
    ['datasets.media.budgetUsd', { aws: { region: 'ap-south-2' }, datasets: { media } }],
    ['datasets.media.site', { datasets: { media: { ...media, location: 'gs://media' } } }],
    ['sites.g.region', { sites: { g: { cloud: 'gcp' } }, datasets: { media: { ...media, location: 'gs://media' } } }],
    ['datasets.media.site', { datasets: { media: { ...media, site: 'nowhere' } } }],
    ['datasets.media.location', { home: 's3://media', datasets: { media } }],
    ['datasets.media.kmsKeys[0]', { datasets: { media: { ...media, kmsKeys: 'alias/media' } } }],
    ['datasets.media.endpoint', { datasets: { media: { ...media, endpoint: 'https://s3.example.com' } } }],
    ['datasets.media', { datasets: { media: { ...media, exclude: Array(9).fill('x'.repeat(1000)) } } }],
    ['datasets', { datasets: { media: { location: './folder' } } }],
    ['datasets', { datasets: datasetsOf(51) }],
    ['home', { home: './folder' }],
    ['aws.name', { aws: { name: 'aws-audit' } }],
  ])('%s', (field, config) => {
    expect(() => appOf(config)).toThrow(`: ${field}: `);
  });

  test.each([
    ['Own/Storage: datasets.photos.schedule', { dataset: { schedule: 'often' } }],
    ['unknown field "swep"', { dataset: { settings: { swep: '30d' } } }],
    ['Own/Audit: aws.concurrency', { audit: { concurrency: 0 } }],
    ['Own/Audit: sites.main', { audit: { deploymentName: 'other' } }],
    ['cannot be a token', { dataset: { prefix: Aws.STACK_NAME } }],
  ])('in props: %s', (message, change) => {
    expect(() => ownApp(change)).toThrow(message);
  });

  test('in props: data within the home', () => {
    const stack = new Stack(newApp(), 'Own');
    const bucket = Bucket.fromBucketName(stack, 'Shared', 'shared');
    const props = {
      homeBucket: bucket,
      tagBucket: bucket,
      tagPrefix: 'tags',
      datasets: [{ name: 'a', bucket, prefix: 'runs' }],
    };
    expect(() => new StorageSide(stack, 'Storage', props)).toThrow('datasets.a: it lies within the home');
  });
});

describe('in a vault or a volume', () => {
  const google = {
    cloud: 'gcp',
    region: 'us-central1',
    tagStore: 'gs://ttt',
    prover: 'https://p.example',
    tokenSecret: 't',
  };
  const served = (location) => ({ location, prover: 'https://serve.example', tokenSecret: 't' });
  const vault = (stores, more?) => ({ v: { stores: ['s3://aaa', 's3://bbb', ...stores], schedule: 'off', ...more } });
  test.each([
    [vault(['s3://ccc', 's3://ddd'], { repair: true }), 'datasets.v.budgetUsd.monthly: the repairer needs a budget'],
    [
      vault([served('gs://ccc'), served('az://acme/ddd')], { repair: true, budgetUsd }),
      'datasets.v.repair: the repairer must reach 3',
    ],
    [vault(['s3://ccc', '/mnt/d'], { repair: true }), 'datasets.v.stores.3: a deployment cannot reach a folder'],
    [vault(['gs://ccc', 'gs://ddd']), 'datasets.v.stores.3.site: a prover outside AWS serves one store'],
    [
      vault(['s3://ccc', { location: 's3://ddd', endpoint: 'https://s3.example' }]),
      'datasets.v.stores.3.endpoint: the functions have no keys',
    ],
    [vault(['s3://ccc', 's3://home/d']), 'datasets.v.stores.3.location: it lies within s3://home'],
    [
      { ...vault(['s3://ccc', 's3://all/d']), all: { location: 's3://all' } },
      'datasets.all.location: it holds the vault "v"',
    ],
    [
      { v: { kind: 'volume', location: 'gs://vvv', merger: true, schedule: 'off' } },
      'datasets.v.merger: the stack makes one only',
    ],
  ])('mistake %# is refused, with its field', (datasets, message) => {
    expect(() => appOf({ home: 's3://home', sites: { google }, datasets })).toThrow(message);
  });
});
