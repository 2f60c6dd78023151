/** The prover's bundle, told that it is in Lambda, with a socket of ours as X-Ray's daemon. */
import { execFile } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { unzipSync } from 'fflate';

const TRACE = '1-5759e988-bd862e3fe1be46a994272793';
/** Each call fails, as the function has no settings. */
const RUNTIME = `require('node:async_hooks').createHook = () => { throw new Error('It would slow every promise.'); };
  const call = (dataset) => require('./prover')
    .handler({ dataset, method: 'list', request: {} }, { getRemainingTimeInMillis: () => 1000 }).catch(() => {});
  call('first').then(() => call('second'));`;

test('each call leaves a trace with its own dataset and its error, and no promise is hooked', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'safeaudit-tracing-'));
  for (const name of ['layer', 'prover']) {
    for (const [path, bytes] of Object.entries(unzipSync(readFileSync(`dist/bundles/aws/${name}.zip`)))) {
      mkdirSync(dirname(join(folder, name, path)), { recursive: true });
      writeFileSync(join(folder, name, path), bytes);
    }
  }
  const traces = [];
  const daemon = createSocket('udp4', (packet) => traces.push(JSON.parse(packet.toString().split('\n')[1])));
  await once(daemon.bind(0, '127.0.0.1'), 'listening');
  const env = {
    ...process.env,
    NODE_PATH: join(folder, 'layer/nodejs/node_modules'),
    LAMBDA_TASK_ROOT: folder,
    AWS_EXECUTION_ENV: 'AWS_Lambda_nodejs24.x',
    AWS_XRAY_DAEMON_ADDRESS: `127.0.0.1:${daemon.address().port}`,
    _X_AMZN_TRACE_ID: `Root=${TRACE};Parent=53995c3f42cd8ad8;Sampled=1`,
  };
  try {
    await promisify(execFile)(process.execPath, ['-e', RUNTIME], { cwd: folder, env });
    while (traces.length < 2) await once(daemon, 'message');
  } finally {
    daemon.close();
    rmSync(folder, { recursive: true });
  }
  expect(traces).toMatchObject(
    ['first', 'second'].map((dataset) => ({ trace_id: TRACE, annotations: { dataset }, fault: true })),
  );
});
