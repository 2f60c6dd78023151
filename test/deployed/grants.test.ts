import { deploymentOf } from '../../layers/app/deployed/description/deployment';
import { missingFrom, policyNeeds } from '../../layers/app/deployed/description/grants';
import { parseConfig } from '../../layers/app/settings/config';

const KEY = 'arn:aws:kms:us-east-1:222222222222:key/media';
const SEALER = 'arn:aws:iam::111111111111:role/safeaudit-sealer';
const media = { location: 's3://media/raw', schedule: 'daily' };
const far = { account: '222222222222' };

const needsOf = (config) =>
  policyNeeds(
    deploymentOf(parseConfig(config, ''), { partition: 'aws', account: '111111111111', region: 'us-east-1' }),
  );
const rolesIn = ({ statements }) => [
  ...new Set(statements.map(({ Condition }) => Condition.ArnEquals['aws:PrincipalArn'].split('/')[1])),
];

test('in one account no bucket needs a policy', () => {
  expect(needsOf({ home: 's3://home', datasets: { media } })).toEqual([]);
});

test('across accounts every existing bucket and key does, and none that the stacks make', () => {
  const needs = needsOf({
    home: 's3://home',
    aws: { homeExists: true },
    sites: { far: { ...far, tagStore: 's3://tags', tagStoreExists: true } },
    datasets: { media, made: { ...media, location: 's3://made', create: true, kmsKeys: KEY } },
  });
  expect(Object.fromEntries(needs.map((need) => [need.resource, rolesIn(need)]))).toEqual({
    media: ['safeaudit-sealer'],
    tags: ['safeaudit-sealer'],
    home: ['safeaudit-prover-far'],
    [KEY]: ['safeaudit-sealer', 'safeaudit-prover-far'],
  });
});

describe('what is missing from a policy', () => {
  const [{ statements: wanted }] = needsOf({ sites: { far }, datasets: { media } });
  const allow = { Effect: 'Allow', Principal: { AWS: SEALER }, Action: 'S3:*', Resource: 'arn:aws:s3:::media*' };
  const otherRole = { ArnEquals: { 'aws:PrincipalArn': `${SEALER}2` } };

  test.each([
    ['nothing, once the printed statements are added', wanted, []],
    ['nothing, if a wider statement names the role', allow, []],
    ['nothing, if one names its account', { ...allow, Principal: { AWS: '111111111111' } }, []],
    ['both, if it admits another role', { ...allow, Principal: { AWS: '111111111111' }, Condition: otherRole }, wanted],
    ['both, if it is about another prefix', { ...allow, Resource: 'arn:aws:s3:::media/other/*' }, wanted],
    ['both, if it denies', { ...allow, Effect: 'Deny' }, wanted],
    ['the listing, if it allows only reads', { ...allow, Action: ['s3:Get*'] }, [wanted[1]]],
  ])('%s', (_name, Statement, missing) => {
    expect(missingFrom(JSON.stringify({ Statement }), wanted)).toEqual(missing);
  });

  test('everything, if there is no policy', () => {
    expect(missingFrom(undefined, wanted)).toHaveLength(2);
  });
});
