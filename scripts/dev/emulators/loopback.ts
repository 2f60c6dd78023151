/** Runs a server as a child process, on a free port of 127.0.0.1. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { isolatedEnvironment } from './environment';

export interface Emulator {
  readonly endpoint: string;
  /** The variables that point SafeAudit, and the vendor's SDK, at it. */
  readonly variables: Readonly<Record<string, string>>;
  /** It also stops when this process ends, however it ends. */
  stop(): Promise<void>;
}

export const LOOPBACK = '127.0.0.1';
const START_TIMEOUT_MS = 120_000;
const POLL_INTERVAL_MS = 50;
/** Runs its arguments until they end or its standard input closes. */
const UNTIL_INPUT_CLOSES = 'exec 3<&0; "$@" & server=$!; (read _ <&3; kill -9 $server) & wait $server';

/** A port on 127.0.0.1 that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, LOOPBACK);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Resolves once `endpoint` answers. */
export async function launch(
  name: string,
  endpoint: string,
  variables: NodeJS.ProcessEnv,
  command: readonly string[],
): Promise<Emulator['stop']> {
  const child = spawn('sh', ['-c', UNTIL_INPUT_CLOSES, 'sh', ...command], {
    cwd: tmpdir(),
    env: { ...isolatedEnvironment(), ...variables },
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  let log = '';
  child.stderr.on('data', (chunk: Buffer) => (log = (log + chunk.toString()).slice(-4000)));
  const exited = once(child, 'exit');
  async function stop(): Promise<void> {
    child.stdin.destroy();
    await exited;
  }

  for (const deadlineMs = Date.now() + START_TIMEOUT_MS; child.exitCode === null && Date.now() < deadlineMs;) {
    if (await fetch(endpoint, { method: 'HEAD' }).catch(() => undefined)) return stop;
    await setTimeout(POLL_INTERVAL_MS);
  }
  await stop();
  throw new Error(`${name} did not start. Its log ends:\n${log}`);
}
