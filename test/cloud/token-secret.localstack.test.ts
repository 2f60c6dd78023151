import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { randomHex } from '../../layers/base/bytes';
import { proverTokenOf } from '../../layers/app/settings/credentials';
import { BLOCK, Harness } from '../support/harness';
import { environment } from '../support/localstack';

test("a prover's token comes from the secret that the dataset names, once that exists", async () => {
  Object.assign(process.env, environment);
  const [token, tokenSecret] = [randomHex(16), `token-${randomHex(4)}`];
  const harness = await Harness.sealed({ a: BLOCK });
  const server = await harness.safe.serve({ port: 0, token });
  Object.assign(harness.workspace.config.datasets.data, { prover: server.url, tokenSecret });
  try {
    expect(JSON.stringify((await harness.safe.audit('data')).problems)).toContain(`${tokenSecret}\\" does not exist`);
    await new SecretsManagerClient().send(new CreateSecretCommand({ Name: tokenSecret, SecretString: `${token}\n` }));
    harness.nowMs++;
    expect(await harness.safe.audit('data')).toMatchObject({ verdict: 'intact', provedBlocks: 1 });
  } finally {
    await server.close();
  }
});

test('secrets of one name in two regions are kept apart', async () => {
  Object.assign(process.env, environment);
  const dataset = { location: 's3://data', tokenSecret: `token-${randomHex(4)}` };
  for (const region of ['us-east-1', 'eu-west-1']) {
    const secret = new CreateSecretCommand({ Name: dataset.tokenSecret, SecretString: region });
    await new SecretsManagerClient({ region }).send(secret);
    expect(await (await proverTokenOf(dataset, region))!()).toBe(region);
  }
});
