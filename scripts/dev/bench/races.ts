/** Sealing and full audits, in both schemes, against restic and rclone: on folders, on MinIO, and over a slow link. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { KiB, MiB } from '../../../layers/base/bytes';
import { formatBytes } from '../../../layers/base/text';
import type { Scheme } from '../../../layers/crypto/blocks';
import type { Emulator } from '../emulators/loopback';
import { rcloneCheck, type Remote, Restic, SafeAuditCommand, type Timed } from './commands';
import { type Files, randomFiles, sourceTree } from './files';
import { through } from './proxy';
import { overLink, startMinio, upload } from './servers';
import { type Bench, inTurns, type Row, scaled } from './suite';

const SCHEMES = ['public', 'private'] as const;
const HUGE_FILES = 8;
const GIGABIT = { bitsPerSecond: 1e9 };

type Rival = 'restic' | 'rclone';
type Contenders = Record<Scheme, SafeAuditCommand> & { readonly restic: Restic };
/** The least speed, as a multiple of the rival's. */
type Targets = Partial<Record<Scheme, number>>;

function speedRows<R extends Rival>(
  what: string,
  times: Record<Scheme | R, Timed>,
  rival: R,
  targets: Targets = {},
): Row[] {
  return SCHEMES.map((scheme) => {
    const [ours, theirs, atLeast] = [times[scheme], times[rival], targets[scheme]];
    return {
      what: `${what}, ${scheme}, speed against ${rival}`,
      measured: theirs.seconds / ours.seconds,
      target: atLeast === undefined ? undefined : { atLeast },
      figures: {
        seconds: ours.seconds,
        cpuSeconds: ours.cpuSeconds,
        [`${rival}Seconds`]: theirs.seconds,
        [`${rival}CpuSeconds`]: theirs.cpuSeconds,
      },
    };
  });
}

async function* race(
  bench: Bench,
  kind: string,
  files: Files,
  { remote, seal, audit }: { remote?: Remote; seal?: Targets; audit?: Targets } = {},
): AsyncGenerator<Row, Contenders> {
  const what = `${files.count.toLocaleString('en')} ${kind} (${formatBytes(files.totalBytes)})`;
  const contenders = {
    public: new SafeAuditCommand(files, 'public', remote),
    private: new SafeAuditCommand(files, 'private', remote),
    restic: new Restic(files, remote),
  };
  const sealing = await inTurns(bench, {
    public: () => contenders.public.seal(),
    private: () => contenders.private.seal(),
    restic: () => contenders.restic.backup(),
  });
  yield* speedRows(`${what}: seal`, sealing, 'restic', seal);
  const auditing = await inTurns(bench, {
    public: () => contenders.public.auditInFull(),
    private: () => contenders.private.auditInFull(),
    restic: () => contenders.restic.check(),
  });
  yield* speedRows(`${what}: audit --full`, auditing, 'restic', audit);
  return contenders;
}

/** A full audit whose prover is `serve`, at the far end of a 1 Gbit/s link. */
function auditOverLink(command: SafeAuditCommand): Promise<Timed & { trafficBytes: number }> {
  return command.serving((server) => through(server, GIGABIT, (origin) => command.auditInFull('--prover', origin)));
}

async function* raceOverLink(
  bench: Bench,
  files: Files,
  server: Emulator,
  remote: Remote,
  contenders: Contenders,
): AsyncGenerator<Row> {
  const times = await inTurns(bench, {
    public: () => auditOverLink(contenders.public),
    private: () => auditOverLink(contenders.private),
    restic: () => overLink(server, remote, GIGABIT, (far) => contenders.restic.check(far)),
    rclone: () => overLink(server, remote, GIGABIT, (far) => rcloneCheck(files, far)),
  });
  for (const rival of ['restic', 'rclone'] as const) {
    assert.ok(times[rival].trafficBytes >= files.totalBytes);
    yield* speedRows('the same over 1 Gbit/s: audit --full', times, rival, { public: 4, private: 4 });
  }
  const { trafficBytes } = times.public;
  assert.ok(trafficBytes > 0);
  yield {
    what: 'bytes between auditor and prover, as a share of the data',
    measured: trafficBytes / files.totalBytes,
    target: { atMost: 1 / 10_000 },
    figures: { trafficBytes, dataBytes: files.totalBytes },
  };
}

/** Each file costs a signature and, in the public scheme, as much curve arithmetic as a full block: the worst case. */
async function* raceSmallFiles(bench: Bench, count: number, server?: Emulator): AsyncGenerator<Row> {
  const kinds = {
    'tiny files': await randomFiles(join(bench.scratch, 'tiny'), scaled(bench, count), 4 * KiB),
    'source files': sourceTree(join(bench.scratch, 'source'), scaled(bench, count)),
  };
  for (const [kind, files] of Object.entries(kinds))
    yield* race(bench, kind, files, { remote: server && (await upload(files, server, 's3://')) });
}

export async function* largeFiles(bench: Bench): AsyncGenerator<Row> {
  const files = await randomFiles(join(bench.scratch, 'huge'), HUGE_FILES, scaled(bench, 512) * MiB);
  yield* race(bench, 'huge files', files, { seal: { public: 2 }, audit: { public: 1, private: 2 } });
}

export function smallFiles(bench: Bench): AsyncGenerator<Row> {
  return raceSmallFiles(bench, 5000);
}

export async function* minio(bench: Bench): AsyncGenerator<Row> {
  const server = await startMinio(bench.scratch);
  try {
    const files = await randomFiles(join(bench.scratch, 'huge'), HUGE_FILES, scaled(bench, 256) * MiB);
    const remote = await upload(files, server, 's3://');
    const contenders = yield* race(bench, 'huge files', files, { remote });
    yield* raceOverLink(bench, files, server, remote, contenders);
    yield* raceSmallFiles(bench, 1000, server);
  } finally {
    await server.stop();
  }
}
