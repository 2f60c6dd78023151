/** The command's side of a deployment, with its buckets in memory. */
import { SafeAudit } from '../../layers/app/safeaudit';
import { callerPlace } from '../../layers/cloud/aws/caller';
import { MemoryStore } from '../../layers/storage/memory-store';
import { openStore } from '../../layers/storage/open';
import { s3Failure } from '../../layers/storage/s3-failures';
import { BLOCK, Harness } from '../support/harness';

jest.mock('../../layers/cloud/aws/caller');
jest.mock('../../layers/storage/open');
jest.mock('@aws-sdk/client-secrets-manager', () => {
  throw new Error('The SDK of Secrets Manager was loaded.');
});

const config = { datasets: { media: { location: 's3://media', schedule: 'daily', budgetUsd: { monthly: 10 } } } };

async function connected(home: MemoryStore): Promise<SafeAudit> {
  const data = new MemoryStore();
  await data.put('a', new Uint8Array(BLOCK));
  jest.mocked(callerPlace).mockResolvedValue({ partition: 'aws', account: '111111111111', region: 'us-east-1' });
  jest.mocked(openStore).mockImplementation(async ({ location }) => (location === 's3://media' ? data : home));
  return SafeAudit.open({ config, remote: true, threads: 0 });
}

function missingBucket(): MemoryStore {
  const cause = Object.assign(new Error('No bucket'), { name: 'NoSuchBucket', $metadata: { httpStatusCode: 404 } });
  const fail = () => {
    throw s3Failure(cause, { action: 'list', subject: 's3://home' });
  };
  return Object.assign(new MemoryStore(), { get: async () => fail(), list: fail });
}

test('status loads no SDK for secrets', async () => {
  const harness = new Harness();
  await harness.write('a', BLOCK);
  await harness.safe.seal('data');
  await harness.safe.audit('data');
  const { datasets, error } = await (await connected(harness.home)).overview();
  expect([error, ...datasets.map(({ lastAudit }) => lastAudit?.verdict)]).toEqual([undefined, 'intact', undefined]);
});

describe('before the first deployment', () => {
  test.each(['media', 's3://media'])('%s can be estimated, to find its budget', async (source) => {
    expect(await (await connected(missingBucket())).estimate(source)).toMatchObject({ objects: 1, bytes: BLOCK });
  });

  test("nobody is told to create the home's bucket", async () => {
    await expect((await connected(missingBucket())).status('other')).rejects.toThrow('Deploy first');
  });
});
