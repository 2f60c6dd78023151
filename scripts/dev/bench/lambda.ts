/** The deployed bundles against Lambda's and Step Functions' limits. Every call is a fresh process of Lambda's Node. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CopyObjectCommand, CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { unzipSync } from 'fflate';
import { ROUND_LIMITS } from '../../../layers/app/deployed/runs/seal-run';
import { SafeAudit } from '../../../layers/app/safeaudit';
import { parseConfig } from '../../../layers/app/settings/config';
import { createWorkspace } from '../../../layers/app/workspace';
import { SEAL_LIMITS } from '../../../layers/audit/seal/shard';
import { KiB, MiB, randomHex } from '../../../layers/base/bytes';
import { MAX_BLOCKS_PER_CALL } from '../../../layers/base/limits';
import { arnOf } from '../../../layers/cloud/aws/arn';
import { isolatedEnvironment, isolateThisProcess } from '../emulators/environment';
import { startLocalStack } from '../emulators/localstack';
import { EMULATED_PLACE, Project } from '../emulators/project';
import { lambdaNode } from '../emulators/tools';
import { execute, functionsOf } from '../state-machine';
import { type Timed, timed } from './commands';
import { randomFiles } from './files';
import { type Bench, inTurns, type Row, scaled } from './suite';

const FUNCTION_BYTES = 512 * MiB;
const PAYLOAD_BYTES = 256 * KiB;
const HISTORY_EVENTS = 25_000;
const OBJECT_BYTES = 64 * MiB;
/** Memory grows with a shard's blocks and not with their bytes, so small blocks fill a shard sooner. */
const SMALL_BLOCK_BYTES = 32 * KiB;
const SECRETS: Record<string, string> = { sealer: 'safeaudit/owner', auditor: 'safeaudit/auditor' };
/** Calls the handler in a folder with the event in a file, and leaves its reply there. */
const RUNTIME = `const [folder, file] = process.argv.slice(1), fs = require('node:fs');
  require(folder).handler(JSON.parse(fs.readFileSync(file)), { getRemainingTimeInMillis: () => 900000 })
    .then((reply) => { fs.writeFileSync(file, JSON.stringify(reply)); process.exit(); });`;

interface Call extends Timed {
  readonly kind: string;
  readonly event: Record<string, unknown>;
  readonly reply: unknown;
}

interface Shape {
  readonly objects: number;
  readonly sizeBytes: number;
  readonly blockSize?: string;
}

class Bundles {
  readonly calls: Call[] = [];

  constructor(
    private readonly folder: string,
    private readonly variables: NodeJS.ProcessEnv,
  ) {
    const unpacked = ['layer', 'prover', 'sealer', 'auditor'].flatMap((name) =>
      Object.entries(unzipSync(readFileSync(require.resolve(`#bundles/aws/${name}.zip`)))).map(
        ([path, bytes]) => [join(name, path), bytes] as const,
      ),
    );
    for (const [path, contents] of [...unpacked, ['empty/index.js', 'exports.handler = async () => null;'] as const]) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), contents);
    }
  }

  async call(kind: string, event: Call['event']): Promise<Call> {
    const file = join(this.folder, `${randomHex(8)}.json`);
    writeFileSync(file, JSON.stringify(event));
    const args = [`--max-old-space-size=${Math.floor((0.9 * FUNCTION_BYTES) / MiB)}`, '-e', RUNTIME];
    const timing = await timed(await lambdaNode(), [...args, join(this.folder, kind), file], this.folder, {
      ...this.variables,
      NODE_PATH: join(this.folder, 'layer/nodejs/node_modules'),
      SAFEAUDIT_SECRET: SECRETS[kind] ?? '',
      SAFEAUDIT_TOPIC: arnOf(EMULATED_PLACE, 'sns', 'alerts'),
    });
    const call = { ...timing, kind, event, reply: JSON.parse(readFileSync(file, 'utf8')) as unknown };
    this.calls.push(call);
    return call;
  }
}

async function addDataset(project: Project, name: string, { objects, sizeBytes, blockSize }: Shape): Promise<void> {
  const s3 = new S3Client({ ...project.connection, forcePathStyle: true });
  await s3.send(new CreateBucketCommand({ Bucket: name }));
  await s3.send(new PutObjectCommand({ Bucket: name, Key: '0', Body: randomBytes(sizeBytes) }));
  for (let i = 1; i < objects; i++)
    await s3.send(new CopyObjectCommand({ Bucket: name, Key: String(i), CopySource: `${name}/0` }));
  const prover = arnOf(EMULATED_PLACE, 'lambda', 'function:prover');
  const Value = JSON.stringify({ location: `s3://${name}`, tagStore: 's3://own/tags', prover, blockSize });
  await new SSMClient(project.connection).send(
    new PutParameterCommand({ Name: `/bench/${name}`, Type: 'String', Value }),
  );
}

async function* functionRows(bench: Bench, project: Project, bundles: Bundles): AsyncGenerator<Row> {
  const workspace = createWorkspace(parseConfig({}, 'The benchmark'), { home: 's3://own/home', threads: 0 });
  async function sealAndAudit(dataset: string, shape: Shape): Promise<Call[]> {
    await addDataset(project, dataset, shape);
    bundles.calls.length = 0;
    const functions = {
      sealer: async (event: Call['event']) => (await bundles.call('sealer', event)).reply,
      auditor: async (event: Call['event']) => (await bundles.call('auditor', event)).reply,
    };
    assert.equal((await execute(workspace, functions, { dataset, full: true })).failure, undefined);
    assert.match(bundles.calls.at(-1)!.stdout, /"verdict":"intact"/);
    return [...bundles.calls];
  }

  const { event } = (await sealAndAudit('small', { objects: 1, sizeBytes: KiB })).find(
    (call) => call.event.method === 'prove',
  )!;
  const { prover, empty } = await inTurns(bench, {
    prover: () => bundles.call('prover', event),
    empty: () => bundles.call('empty', event),
  });
  yield {
    what: "The prover's cold start and first proof, less an empty handler's, over 1 s",
    measured: prover.seconds - empty.seconds,
    target: { atMost: 1 },
    figures: { proverSeconds: prover.seconds, proverCpuSeconds: prover.cpuSeconds, emptySeconds: empty.seconds },
  };

  const objects = scaled(bench, (MAX_BLOCKS_PER_CALL * SMALL_BLOCK_BYTES) / OBJECT_BYTES);
  const calls = await sealAndAudit('large', {
    objects,
    sizeBytes: OBJECT_BYTES,
    blockSize: `${SMALL_BLOCK_BYTES / KiB}KiB`,
  });
  for (const kind of ['prover', 'sealer', 'auditor']) {
    const peakBytes = Math.max(...calls.filter((call) => call.kind === kind).map((call) => call.peakBytes));
    yield {
      what: `The ${kind}'s peak memory on full shards, over 512 MiB`,
      measured: peakBytes / FUNCTION_BYTES,
      target: { atMost: 1 },
      figures: { peakMiB: peakBytes / MiB, dataMiB: (objects * OBJECT_BYTES) / MiB },
    };
  }
}

async function* onLocalStack(bench: Bench): AsyncGenerator<Row> {
  const localStack = await startLocalStack();
  isolateThisProcess(localStack.endpoint);
  const project = new Project(localStack.endpoint);
  // Stands in for Lambda's Invoke, so that the prover too runs where its memory can be read.
  const invoker = createServer((request, response) => {
    json(request)
      .then((event) => bundles.call('prover', event as Call['event']))
      .then(
        ({ reply }) => response.end(JSON.stringify(reply)),
        (error: Error) => response.destroy(error),
      );
  });
  await once(invoker.listen(0, '127.0.0.1'), 'listening');
  const bundles = new Bundles(join(bench.scratch, 'bundles'), {
    ...isolatedEnvironment(localStack.endpoint),
    AWS_ENDPOINT_URL_LAMBDA: `http://127.0.0.1:${(invoker.address() as AddressInfo).port}`,
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(FUNCTION_BYTES / MiB),
    SAFEAUDIT_NAME: 'bench',
    SAFEAUDIT_HOME: 's3://own/home',
    SAFEAUDIT_PARAMETERS: '/bench',
  });
  try {
    await new S3Client({ ...project.connection, forcePathStyle: true }).send(
      new CreateBucketCommand({ Bucket: 'own' }),
    );
    assert.equal((await project.safeaudit('key', 'push')).code, 0);
    yield* functionRows(bench, project, bundles);
  } finally {
    invoker.close();
    project.remove();
    await localStack.stop();
  }
}

/** One object to a shard, on folders, as only the number of shards matters. */
async function* manyShards(bench: Bench): AsyncGenerator<Row> {
  const { folder } = await randomFiles(join(bench.scratch, 'many'), scaled(bench, ROUND_LIMITS.shards), KiB);
  const workspace = createWorkspace(
    parseConfig({ datasets: { many: { location: folder, blockSize: '4KiB' } } }, 'The benchmark'),
    { home: join(bench.scratch, 'home'), keys: join(bench.scratch, 'keys'), threads: 0 },
    { sealLimits: { ...SEAL_LIMITS, shardPieces: 1 } },
  );
  await new SafeAudit(workspace).createKey();
  const { failure, shards, largestPayloadBytes, historyEvents } = await execute(workspace, functionsOf(workspace), {
    dataset: 'many',
  });
  assert.equal(failure, undefined);
  yield {
    what: "A run's largest payload, over 256 KiB",
    measured: largestPayloadBytes / PAYLOAD_BYTES,
    target: { atMost: 1 },
    figures: { shards, largestPayloadBytes },
  };
  yield {
    what: 'Its history, over 25,000 events',
    measured: historyEvents / HISTORY_EVENTS,
    target: { atMost: 1 },
    figures: { shards, historyEvents },
  };
}

export async function* lambda(bench: Bench): AsyncGenerator<Row> {
  yield* manyShards(bench);
  yield* onLocalStack(bench);
}
