/** What each cloud's driver costs: the command on an emulator, against the slower of a folder and a bare download. */
import { join } from 'node:path';
import { MiB } from '../../../layers/base/bytes';
import { AZURE_ACCOUNT, startAzurite, startFakeGcs } from '../emulators/clouds';
import { type Remote, SafeAuditCommand, type Timed } from './commands';
import { type Files, randomFiles } from './files';
import { download, overLink, startMinio, upload } from './servers';
import { type Bench, inTurns, type Row, scaled } from './suite';

const DELAY_MS = 30;
const JOBS = { seal: 'seal', audit: 'audit --full' };

type Times = Record<keyof typeof JOBS, Timed>;

function timeJobs(bench: Bench, files: Files, remote?: Remote): Promise<Times> {
  const command = new SafeAuditCommand(files, 'public', remote);
  return inTurns(bench, { seal: () => command.seal(), audit: () => command.auditInFull() });
}

export async function* stores(bench: Bench): AsyncGenerator<Row> {
  const files = await randomFiles(join(bench.scratch, 'data'), scaled(bench, 128), 16 * MiB);
  const onFolder = await timeJobs(bench, files);

  async function rowsOn(where: string, remote: Remote): Promise<{ rows: Row[] }> {
    const { sdk } = await inTurns(bench, { sdk: () => download(files, remote) });
    const onStore = await timeJobs(bench, files, remote);
    const rows = (['seal', 'audit'] as const).map((job) => ({
      what: `${where}: ${JOBS[job]}, speed against the slower of folder and SDK`,
      measured: Math.max(onFolder[job].seconds, sdk.seconds) / onStore[job].seconds,
      target: { atLeast: 0.7 },
      figures: {
        seconds: onStore[job].seconds,
        cpuSeconds: onStore[job].cpuSeconds,
        folderSeconds: onFolder[job].seconds,
        folderCpuSeconds: onFolder[job].cpuSeconds,
        sdkSeconds: sdk.seconds,
        sdkCpuSeconds: sdk.cpuSeconds,
      },
    }));
    return { rows };
  }

  for (const [name, root, start] of [
    ['MinIO', 's3://', () => startMinio(bench.scratch)],
    ['fake-gcs-server', 'gs://', startFakeGcs],
    ['Azurite', `az://${AZURE_ACCOUNT}/`, startAzurite],
  ] as const) {
    const server = await start();
    try {
      const remote = await upload(files, server, root);
      yield* (await rowsOn(name, remote)).rows;
      const link = { delayMs: DELAY_MS };
      yield* (await overLink(server, remote, link, (far) => rowsOn(`${name}, ${DELAY_MS} ms away`, far))).rows;
    } finally {
      await server.stop();
    }
  }
}
