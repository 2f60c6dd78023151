/** Reaching a deployment by its address, with no configuration. */
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { connect, connectTo } from '../../layers/app/deployed/client/connect';
import { auditedIn } from '../../layers/app/deployed/description/deployment';
import { parseConfig } from '../../layers/app/settings/config';
import { callerPlace } from '../../layers/cloud/aws/caller';
import { functionVariables, parametersIn } from '../../layers/cloud/aws/deployed-settings';

jest.mock('../../layers/cloud/aws/caller');
jest.mock('../../layers/cloud/aws/deployed-settings');

const HERE = { partition: 'aws', account: '111111111111', region: 'us-east-1' };
const OPTIONS = { threads: 0 };
const EXTRAS = {
  aws: { name: 'acme' },
  sites: { near: {}, far: { account: '222222222222', region: 'eu-west-1' } },
  datasets: {
    archive: {
      stores: [
        { location: 's3://aaa', site: 'near' },
        { location: 's3://bbb/in', site: 'far' },
        { location: 's3://ccc', endpoint: 'https://s3.example', credentialsSecret: 'keys' },
        { location: 'gs://ddd', prover: 'https://serve.example', tokenSecret: 'token' },
      ],
      schedule: 'daily',
    },
    db: { kind: 'volume', location: 's3://disks/db', site: 'far', merger: true },
  },
};

beforeEach(() => {
  jest.mocked(callerPlace).mockResolvedValue(HERE);
  jest.mocked(functionVariables).mockResolvedValue(undefined);
  jest.mocked(parametersIn).mockResolvedValue(new Map());
});

test.each([
  ['the starter', {}],
  ['three clouds', parse(readFileSync('test/infra/three-clouds.yaml', 'utf8'))],
  ['a vault and a volume in two accounts', EXTRAS],
])('%s is reached as with its file', async (_name, config) => {
  const byFile = await connect(parseConfig(config, 'safeaudit.yaml'), OPTIONS);
  const { name, home, secrets, settings } = byFile.deployment!;
  const parameters = {
    [`/${name}`]: [{ name: 'settings', parameter: settings }],
    [`/${name}/datasets`]: auditedIn(byFile.deployment!),
  };
  jest.mocked(parametersIn).mockImplementation(async (_region, path) => {
    return new Map(parameters[path].map((each) => [`${path}/${each.name}`, JSON.stringify(each.parameter)]));
  });
  jest.mocked(functionVariables).mockImplementation(async (_region, functionName) => ({
    SAFEAUDIT_HOME: home,
    SAFEAUDIT_SECRET: functionName.endsWith('sealer') ? secrets.owner : secrets.auditor,
  }));

  const { config: recalled, deployment } = await connectTo(`${HERE.account}/${HERE.region}/${name}`, OPTIONS);
  expect(recalled.datasets).toEqual(byFile.config.datasets);
  expect(deployment).toMatchObject({ name, home, secrets });
  expect(deployment!.settings).toEqual(settings);
});

test.each([
  ['safeaudit', 'Write ACCOUNT/REGION/NAME'],
  ['222222222222/us-east-1/safeaudit', 'your credentials are for 111111111111'],
  ['111111111111/us-east-1/typo', 'There is no deployment called "typo" in us-east-1'],
])('%s is refused', async (address, message) => {
  await expect(connectTo(address, OPTIONS)).rejects.toThrow(message);
});
