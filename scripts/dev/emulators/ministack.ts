/** Runs ministack, an AWS emulator that denies whatever a role's policy does not allow. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { type Emulator, freePort, launch, LOOPBACK } from './loopback';
import { pythonProgram } from './python';
import { lambdaNode } from './tools';

export function installMinistack(): Promise<string> {
  return pythonProgram('ministack', 'ministack==1.5.33', 'cryptography', 'boto3');
}

export async function startMinistack(): Promise<Pick<Emulator, 'endpoint' | 'stop'>> {
  const program = await installMinistack();
  const PATH = [dirname(await lambdaNode()), process.env.PATH].join(delimiter);
  const TMPDIR = await mkdtemp(join(tmpdir(), 'safeaudit-ministack-'));
  const port = String(await freePort());
  const endpoint = `http://${LOOPBACK}:${port}`;
  const listening = { BIND_HOST: LOOPBACK, MINISTACK_HOST: LOOPBACK, GATEWAY_PORT: port };
  const variables = { ...listening, AUTH: 'true', SFTP_ENABLED: '0', IOT_MTLS_ENABLED: '0', PATH, TMPDIR };
  const stop = await launch('ministack', endpoint, variables, [program]);
  return { endpoint, stop: () => stop().then(() => rm(TMPDIR, { recursive: true, force: true })) };
}
