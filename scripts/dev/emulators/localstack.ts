/** Runs LocalStack as a child process, without Docker. Each launch has its own port and state. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isolatedEnvironment } from './environment';
import { installLocalStack } from './localstack-install';
import { freePort, LOOPBACK } from './loopback';
import { lambdaNode } from './tools';

interface LocalStackOptions {
  /** Holds the `node` that Lambda functions run on, whatever runtime they declare. @default Lambda's version */
  readonly nodeDirectory?: string;
}

export interface LocalStack {
  readonly endpoint: string;
  readonly pid: number;
  /** Deleted when LocalStack stops, with the rest of its state. */
  readonly logFile: string;
  /** LocalStack also stops when this process ends, however it ends. */
  stop(): Promise<void>;
}

const START_TIMEOUT_MS = 180_000;
const POLL_INTERVAL_MS = 100;
const MAX_LAUNCHES = 3;
const LOG_TAIL_CHARACTERS = 4000;

export async function startLocalStack(options: LocalStackOptions = {}): Promise<LocalStack> {
  const python = await installLocalStack();
  const nodeDirectory = options.nodeDirectory ?? dirname(await lambdaNode());
  for (let launches = 1; ; launches++) {
    const { localStack, isRunning } = await launch(python, nodeDirectory);
    const deadlineMs = Date.now() + START_TIMEOUT_MS;
    let log = '';
    for (let running = true; running && Date.now() < deadlineMs;) {
      await setTimeout(POLL_INTERVAL_MS);
      running = isRunning();
      log = readFileSync(localStack.logFile, 'utf8');
      if (/address already in use/i.test(log)) break;
      if (running && /^Ready\.$/m.test(log)) return localStack;
    }
    await localStack.stop();
    // Another process may take the port between our finding it free and LocalStack binding it.
    if (!/address already in use/i.test(log) || launches === MAX_LAUNCHES) {
      throw new Error(`LocalStack did not start. Its log ends:\n${log.slice(-LOG_TAIL_CHARACTERS)}`);
    }
  }
}

async function launch(
  python: string,
  nodeDirectory: string,
): Promise<{ localStack: LocalStack; isRunning: () => boolean }> {
  const port = await freePort();
  const stateDirectory = mkdtempSync(join(tmpdir(), 'safeaudit-localstack-'));
  const logFile = join(stateDirectory, 'localstack.log');
  // A file, because a pipe would fill and stall LocalStack whenever this process is busy.
  const log = openSync(logFile, 'a');
  const child = spawn(python, ['-u', '-m', 'safeaudit_localstack.serve'], {
    cwd: stateDirectory,
    env: { ...isolatedEnvironment(), ...settings(port, stateDirectory, nodeDirectory) },
    // The server ends its whole process group when its standard input closes.
    detached: true,
    stdio: ['pipe', log, log],
  });
  closeSync(log);
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;

  async function stop(): Promise<void> {
    child.stdin?.destroy();
    await exited;
    await rm(stateDirectory, { recursive: true, force: true });
  }

  return { localStack: { endpoint: `http://${LOOPBACK}:${port}`, pid: child.pid!, logFile, stop }, isRunning };
}

function settings(port: number, stateDirectory: string, nodeDirectory: string): NodeJS.ProcessEnv {
  return {
    // The default server listens on every interface whatever it is told, and this one runs uploaded code.
    GATEWAY_SERVER: 'hypercorn',
    GATEWAY_LISTEN: `${LOOPBACK}:${port}`,
    LOCALSTACK_HOST: `localhost:${port}`,
    FILESYSTEM_ROOT: stateDirectory,
    // Keeps unpacked functions with the state, where they are cleaned up and no other launch meets them.
    TMPDIR: stateDirectory,
    OVERRIDE_IN_DOCKER: '0',
    SQS_ENDPOINT_STRATEGY: 'off',
    DISABLE_EVENTS: '1',
    DNS_ADDRESS: '0',
    SKIP_SSL_CERT_DOWNLOAD: '1',
    LAMBDA_RUNTIME_EXECUTOR: 'process',
    LAMBDA_NODE_DIRECTORY: nodeDirectory,
  };
}
