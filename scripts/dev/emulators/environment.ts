/** Environments in which cloud SDKs and tools can reach one emulator, and nothing else. */
import { devNull } from 'node:os';

export const DUMMY_CREDENTIALS = { accessKeyId: 'test', secretAccessKey: 'test' } as const;
export const EMULATED_REGION = 'us-east-1';

/** Nothing listens here. */
const DEAD_ENDPOINT = 'http://127.0.0.1:1';
const CLOUD_VARIABLE = /^(ARM|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK)_/;

/** This process's environment, with the user's cloud settings replaced by dummies and AWS sent to `endpoint`. */
export function isolatedEnvironment(endpoint?: string): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !CLOUD_VARIABLE.test(name))),
    ...(endpoint === undefined ? {} : { AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_S3: endpoint }),
    AWS_ACCESS_KEY_ID: DUMMY_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: DUMMY_CREDENTIALS.secretAccessKey,
    AWS_REGION: EMULATED_REGION,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    IDENTITY_EMULATOR_HOST: DEAD_ENDPOINT,
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    METADATA_SERVER_DETECTION: 'none',
    STORAGE_EMULATOR_HOST: DEAD_ENDPOINT,
    // Narrows Azure's chain to variables, which are unset, so that it asks no metadata server and no `az`.
    AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
    // A Terraform provider that a test failed to mock stops here, and asks no metadata server, `gcloud` or `az`.
    GOOGLE_CREDENTIALS: '{}',
    GCE_METADATA_HOST: new URL(DEAD_ENDPOINT).host,
    ARM_USE_CLI: 'false',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
    CHECKPOINT_DISABLE: '1',
  };
}

/** Applies `isolatedEnvironment` to this process, and so to those it starts. */
export function isolateThisProcess(endpoint: string): void {
  const isolated = isolatedEnvironment(endpoint);
  for (const name of Object.keys(process.env)) if (!(name in isolated)) delete process.env[name];
  Object.assign(process.env, isolated);
}
