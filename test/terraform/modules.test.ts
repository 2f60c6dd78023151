/** Static checks of every module and example, and the Google and Azure modules against mocked providers. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { planOf } from '../../infra/terraform/resolver/plan';
import { parseConfig } from '../../layers/app/settings/config';
import { Shell } from '../support/command';
import { startHostedProver } from '../support/hosted-provers';
import { installedModules, INSTALL_TIMEOUT_MS, planned, Workspace } from './workspace';

const root = installedModules();
const EXAMPLES = readdirSync(join(root, 'examples'));
const at = (folder: string) => new Workspace(join(root, folder));
const SETTINGS = {
  gcp: (plan) => planned(plan, 'google_cloudfunctions2_function')[0].service_config[0].environment_variables,
  azure: (plan) => planned(plan, 'azurerm_function_app_flex_consumption')[0].app_settings,
};
/** All that the modules may grant. A new grant must be added here, and given an assertion in the module's tests. */
const GRANTS = {
  gcp: [
    'auditor roles/iam.serviceAccountOpenIdTokenCreator',
    'builder roles/artifactregistry.writer',
    'builder_logs roles/logging.logWriter',
    'builder_reads_sources roles/storage.objectViewer',
    'invoker roles/run.invoker',
    'prover_reads_data roles/storage.objectViewer',
    'prover_reads_tags roles/storage.objectViewer',
    'sealer_writes_tags roles/storage.objectUser',
  ],
  azure: [
    'prover_owns_host Storage Blob Data Owner',
    'prover_reads_data Storage Blob Data Reader',
    'prover_reads_tags Storage Blob Data Reader',
    'sealer_writes_tags Storage Blob Data Contributor',
  ],
};

let identity;
const plans = {};
beforeAll(async () => {
  const shell = new Shell().write({ 'data/a': 'one' });
  await shell.seal('data');
  identity = (await shell.run('key', 'export')).stdout;
  for (const cloud of ['gcp', 'azure']) {
    const workspace = await at(cloud).init();
    workspace.write('terraform.tfvars.json', JSON.stringify({ identity_json: identity }));
    plans[cloud] = (await workspace.test(`${cloud}.tftest.hcl`)).site;
  }
}, INSTALL_TIMEOUT_MS);

test('everything is formatted', async () => {
  for (const folder of [root, __dirname])
    expect(await at('.').run('terraform', 'fmt', '-check', '-diff', '-recursive', folder)).toBe('');
});

test.each(EXAMPLES)('the example %s, and the modules that it calls, are valid', async (example) => {
  const workspace = await at(`examples/${example}`).write('identity.json', identity).init();
  expect(JSON.parse(await workspace.run('terraform', 'validate', '-json')).diagnostics).toEqual([]);
});

test.each(['aws', 'gcp', 'azure', ...EXAMPLES.map((name) => `examples/${name}`)])(
  'tflint passes %s',
  async (folder) => {
    expect(await at(folder).run('tflint', '--call-module-type=none')).toBe('');
  },
);

describe.each(['gcp', 'azure'] as const)('the %s module, having passed its own tests', (cloud) => {
  test('grants nothing else, and makes no key or password', () => {
    const changes = plans[cloud].resource_changes;
    const grants = changes.flatMap(({ name, change: { after } }) => {
      const role = after.role ?? after.role_definition_name;
      return role ? `${name} ${role}` : [];
    });
    expect([...new Set(grants)].sort()).toEqual(GRANTS[cloud]);
    expect(changes.filter(({ type }) => /_key$|password|secret|iam_policy$/.test(type))).toEqual([]);
  });

  test("tells the prover each dataset's scheme, and that a vault's store holds its own tags", () => {
    const served = JSON.parse(SETTINGS[cloud](plans[cloud]).SAFEAUDIT_DATASETS);
    expect(served).toMatchObject({ all: { scheme: 'public' }, raw: { scheme: 'private' } });
    expect(served.raw.tagStore).toBe(`${served.raw.location}tags`);
    expect(served).toMatchObject(JSON.parse(plans[cloud].output_changes.site.after).serves);
  });

  test('sets an environment in which the bundle starts, and refuses an anonymous caller', async () => {
    const services = { url: 'http://127.0.0.1:1' };
    const settings = Object.entries(SETTINGS[cloud](plans[cloud])).filter(([name]) => name.startsWith('SAFEAUDIT_'));
    const unset = ['RUNS_IN', 'MEMORY_MB', 'AUDIENCE', 'CALLER', 'TENANT_ID'].map((name) => [`SAFEAUDIT_${name}`, '']);
    const variables = Object.fromEntries([...unset, ...settings]);
    const prover = await startHostedProver(cloud, { identity: '', datasets: {}, services, variables });
    const response = await fetch(`${prover.url}/v1/datasets/raw/list`, { method: 'POST' }).finally(prover.stop);
    expect(response.status).toBe(401);
  });
});

test("the two outputs, pasted into the example's safeaudit.yaml, make a deployment across three clouds", () => {
  const pasted = Object.entries(plans).map(([cloud, plan]) => `  ${cloud}: ${plan.output_changes.site.after}\n`);
  const text = readFileSync(join(root, 'examples/three-clouds/safeaudit.yaml'), 'utf8') + pasted.join('');
  const provider = { partition: 'aws', account: '111111111111', region: 'us-east-1' };
  const { parameters } = planOf(parseConfig(parse(text), 'safeaudit.yaml'), provider, true);
  const tagStoreOf = (name) => JSON.parse(parameters[`/safeaudit/datasets/${name}`].text).tagStore;
  expect(['media', 'research', 'records'].map((name) => tagStoreOf(name).split(':')[0])).toEqual(['s3', 'gs', 'az']);
});

test('an audit side that follows the credentials into a site is pointed out', () => {
  const provider = { partition: 'aws', account: '222222222222', region: 'us-east-1' };
  const isUnpinned = (aws) =>
    planOf(parseConfig({ aws, sites: { prod: { account: provider.account } } }, 'safeaudit.yaml'), provider, true)
      .isUnpinned;
  expect([isUnpinned({}), isUnpinned({ account: '111111111111' })]).toEqual([true, false]);
});

test('credentials of an account in which nothing goes are refused', () => {
  const config = parseConfig({ aws: { account: '222222222222' } }, 'safeaudit.yaml');
  const provider = { partition: 'aws', account: '111111111111', region: 'us-east-1' };
  expect(() => planOf(config, provider, true)).toThrow('nothing goes in account 111111111111');
});
