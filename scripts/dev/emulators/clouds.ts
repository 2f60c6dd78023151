/** Runs fake-gcs-server and Azurite as child processes, each on a free port of 127.0.0.1 with its data in memory. */
import { installAzurite, installFakeGcs } from './clouds-install';
import { type Emulator, freePort, launch, LOOPBACK } from './loopback';

export const AZURE_ACCOUNT = 'testaccount';

const AZURE_KEY = Buffer.from('test').toString('base64');

export async function startFakeGcs(): Promise<Emulator> {
  const program = await installFakeGcs();
  const port = await freePort();
  const host = `${LOOPBACK}:${port}`;
  const endpoint = `http://${host}`;
  const stop = await launch('fake-gcs-server', endpoint, {}, [
    ...[program, '-scheme', 'http', '-host', LOOPBACK, '-port', String(port), '-backend', 'memory'],
    ...['-public-host', host, '-external-url', endpoint, '-log-level', 'error'],
  ]);
  return { endpoint, variables: { STORAGE_EMULATOR_HOST: endpoint }, stop };
}

export async function startAzurite(): Promise<Emulator> {
  const script = await installAzurite();
  const port = await freePort();
  const endpoint = `http://${LOOPBACK}:${port}/${AZURE_ACCOUNT}`;
  const stop = await launch('Azurite', endpoint, { AZURITE_ACCOUNTS: `${AZURE_ACCOUNT}:${AZURE_KEY}` }, [
    ...[process.execPath, script, '--blobHost', LOOPBACK, '--blobPort', String(port)],
    ...['--inMemoryPersistence', '--disableTelemetry', '--skipApiVersionCheck', '--silent'],
  ]);
  return { endpoint, variables: azureVariables(endpoint), stop };
}

export function azureVariables(endpoint: string): { AZURE_STORAGE_CONNECTION_STRING: string } {
  const account = `AccountName=${AZURE_ACCOUNT};AccountKey=${AZURE_KEY}`;
  return { AZURE_STORAGE_CONNECTION_STRING: `DefaultEndpointsProtocol=http;${account};BlobEndpoint=${endpoint};` };
}
