/** One deployment audits data on S3, Google Cloud and Azure, each through its own prover, with mocked token services. */
import { join } from 'node:path';
import {
  GetFunctionConfigurationCommand,
  InvokeCommand,
  LambdaClient,
  UpdateFunctionConfigurationCommand,
  waitUntilFunctionUpdated,
} from '@aws-sdk/client-lambda';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Names } from '../../../layers/app/deployed/description/names';
import type { Project } from '../../../scripts/dev/emulators/project';
import { useAzurite, useFakeGcs } from '../../support/clouds';
import { CHECKOUT } from '../../support/command';
import { BLOCK, contentOf, found } from '../../support/harness';
import { startHostedProver } from '../../support/hosted-provers';
import { IdentityServices } from '../../support/identity-services';
import { ask, bucketOf, homeOf, monthlyReport } from './deployed';
import type { Extension } from './scenario';

const CLOUDS = ['aws', 'gcp', 'azure'];

/** Each dataset is named after its cloud. That on S3 is read with keys from a secret, as one at Wasabi would be. */
export function otherClouds(project: Project, names: Names): Extension {
  const [gcs, azurite] = [useFakeGcs(), useAzurite()];
  const places = {};
  const provers = {};
  let services: IdentityServices;
  afterAll(() => Promise.all([services, ...Object.values(provers)].map((each) => each?.stop())));

  const write = (cloud, key, seed = key) => places[cloud].put(key, contentOf(seed, 2 * BLOCK));
  const emulatorOf = (cloud) => (cloud === 'gcp' ? gcs : azurite).emulator();

  async function makePlaces() {
    const s3 = bucketOf(project, `${names.deployment}-keyed`);
    await s3.create();
    const [{ bucket, ...google }, { container, ...azure }] = [
      await gcs.createBucket(),
      await azurite.createContainer(),
    ];
    Object.assign(places, {
      aws: { location: `s3://${names.deployment}-keyed`, put: s3.put },
      gcp: {
        ...google,
        tagStore: (await gcs.createBucket()).location,
        put: (key, bytes) => bucket.file(key).save(bytes, { resumable: false }),
      },
      azure: {
        ...azure,
        tagStore: (await azurite.createContainer()).location,
        put: (key, bytes) => container.uploadBlockBlob(key, bytes, bytes.length),
      },
    });
    for (const cloud of CLOUDS) for (const key of CLOUDS) await write(cloud, `${key}.bin`);
  }

  async function prepare() {
    services = await IdentityServices.start();
    services.awsSecret = undefined;
    await makePlaces();
    const credentialsSecret = `${names.deployment}/keys`;
    await new SecretsManagerClient(project.connection).send(
      new CreateSecretCommand({
        Name: credentialsSecret,
        SecretString: JSON.stringify(project.connection.credentials),
      }),
    );
    const identity = await homeOf(project, names).text('identity.json');
    const sites = {};
    for (const cloud of ['gcp', 'azure']) {
      const { location, tagStore } = places[cloud];
      const [datasets, { variables }] = [{ [cloud]: { location, tagStore } }, emulatorOf(cloud)];
      provers[cloud] = await startHostedProver(cloud, { identity, datasets, services, variables });
      sites[cloud] = { ...provers[cloud].site, tagStore };
    }
    // None has a schedule, so no token is asked for before the auditor has been pointed at the mocks.
    const settingsOf = (cloud) => ({ location: places[cloud].location, blockSize: '4KiB', budgetUsd: { monthly: 1 } });
    const datasets = Object.fromEntries(CLOUDS.map((cloud) => [cloud, settingsOf(cloud)]));
    return { sites, datasets: { ...datasets, aws: { ...datasets.aws, credentialsSecret } } };
  }

  /** Throws unless the process that now serves calls has the new variables, which the name in its log shows. */
  async function pointAuditorAtMocks() {
    const client = new LambdaClient(project.connection);
    const FunctionName = names.auditor;
    const { Environment } = await client.send(new GetFunctionConfigurationCommand({ FunctionName }));
    const Variables = { ...Environment!.Variables, ...services.variables, POWERTOOLS_SERVICE_NAME: 'with-mocks' };
    await client.send(new UpdateFunctionConfigurationCommand({ FunctionName, Environment: { Variables } }));
    await waitUntilFunctionUpdated({ client, minDelay: 1, maxDelay: 1, maxWaitTime: 60 }, { FunctionName });
    const { LogResult } = await client.send(new InvokeCommand({ FunctionName, LogType: 'Tail', Payload: '{}' }));
    expect(Buffer.from(LogResult!, 'base64').toString()).toContain('with-mocks');
  }

  /** As on a machine in that cloud, which alone can reach the data. */
  async function sealAtSource(cloud) {
    const variables = { ...emulatorOf(cloud).variables, SAFEAUDIT_RUNS_IN: `${cloud}:${provers[cloud].site.region}` };
    const settings = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    const command = [process.execPath, join(CHECKOUT, 'dist/scripts/cli/main.js'), 'seal', cloud];
    expect(await project.run('env', ...settings, ...command)).toMatchObject({ code: 0 });
  }

  async function auditAll() {
    const results = await Promise.all(CLOUDS.map((cloud) => ask(project, 'audit', cloud, '--remote')));
    return results.map((result) => [result.verdict, result.provedBlocks, ...found(result)].join(' '));
  }

  function addTests() {
    describe('across three clouds', () => {
      beforeAll(async () => {
        await pointAuditorAtMocks();
        const onAws = async () => expect(await ask(project, 'seal', 'aws', '--remote')).toMatchObject({ sealed: 3 });
        await Promise.all([onAws(), sealAtSource('gcp'), sealAtSource('azure')]);
      });

      test('data outside AWS is not sealed from there', async () => {
        expect(await ask(project, 'seal', 'gcp', '--remote')).toMatchObject({
          exit: 2,
          error: { message: expect.stringContaining('safeaudit seal gcp') },
        });
      });

      test('the damage put in each is named, and the rest is proved', async () => {
        for (const cloud of CLOUDS) await write(cloud, `${cloud}.bin`, 'ransom');
        expect(await auditAll()).toEqual(CLOUDS.map((cloud) => `damaged 4 changed ${cloud}.bin`));
        expect(services.calls).toEqual(expect.arrayContaining(['generateIdToken', 'GetWebIdentityToken']));
      });

      test('with one cloud down, the others are still audited', async () => {
        for (const cloud of CLOUDS) await write(cloud, `${cloud}.bin`);
        await provers.gcp.stop();
        expect(await auditAll()).toEqual(['intact 6', 'damaged 0 changed gcp.bin', 'intact 6']);
      });

      test("one report has the three providers' costs", async () => {
        const { report } = await monthlyReport(project, names);
        const proving = report.charges.filter(
          ({ reported, meter, usd }) => reported && meter === 'functionMemory' && usd > 0,
        );
        expect(new Set(proving.map(({ cloud }) => cloud))).toEqual(new Set(CLOUDS));
        expect(report.by.cloud).toHaveLength(3);
        expect(report.unpriced).toEqual([]);
        expect(report.charges.filter(({ meter }) => /Egress/.test(meter)).map(({ cloud }) => cloud)).not.toContain(
          'gcp',
        );
      });
    });
  }

  return { prepare, addTests };
}
