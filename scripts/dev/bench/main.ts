/** `npm run bench -- [suites...]`: measures the built product against its targets. See docs/benchmarks.md. */
import { availableParallelism, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { wholeNumber } from '../../cli/command';
import { costs } from './costs';
import { documents } from './documents';
import { withScratch } from './files';
import { memory, sample, storage } from './folders';
import { groups } from './groups';
import { lambda } from './lambda';
import { primitives } from './primitives';
import { largeFiles, minio, smallFiles } from './races';
import { damage, million } from './scale';
import { stores } from './stores';
import { meetsTarget, type Row, type Suite } from './suite';
import { markdownOf, tableOf } from './tables';
import { vaults } from './vaults';
import { volumePushes, volumes } from './volumes';

const SUITES: Record<string, Suite> = {
  primitives,
  'large-files': largeFiles,
  'small-files': smallFiles,
  minio,
  stores,
  million,
  damage,
  sample,
  storage,
  memory,
  lambda,
  costs,
  vaults,
  volumes,
  'volume-pushes': volumePushes,
  groups,
  documents,
};

interface Options {
  readonly scale: number;
  readonly runs: number;
  readonly json?: boolean;
  readonly markdown?: boolean;
}

async function runSuites(names: string[], { scale, runs, json, markdown }: Options): Promise<void> {
  const machine = { processor: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
  const say = json || markdown ? console.error : console.log;
  const heading = `${machine.processor}, ${machine.cores} cores, Node ${machine.node}; scale ${scale}, median of ${runs}`;
  say(heading);
  if (markdown) console.log(`${heading}.`);
  const results: (Row & { suite: string; met: boolean })[] = [];
  for (const suite of names.length > 0 ? names : Object.keys(SUITES)) {
    say(`\n${suite}`);
    const startMs = performance.now();
    const rows: Row[] = [];
    await withScratch(async (scratch) => {
      for await (const row of SUITES[suite]!({ scale, runs, scratch })) rows.push(row);
    });
    say(`${tableOf(rows)}\nThe suite took ${Math.round((performance.now() - startMs) / 1000)} s.`);
    if (markdown) console.log(`\n### \`${suite}\`\n\n${markdownOf(rows)}`);
    results.push(...rows.map((row) => ({ suite, ...row, met: meetsTarget(row) })));
  }
  if (json) console.log(JSON.stringify({ machine, scale, runs, results }, undefined, 2));
  if (results.some(({ met }) => !met)) process.exitCode = 1;
}

function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number above 0, such as 0.1.');
}

// Dying of a signal would skip the handlers that remove scratch folders.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));

void new Command('npm run bench --')
  .description('Measure SafeAudit against its targets. Exits 1 if one is missed.')
  .addArgument(new Argument('[suites...]', 'default: all').choices(Object.keys(SUITES)))
  .option('--scale <factor>', 'multiply the amount of data, for a quick trial; targets are for 1', positiveNumber, 1)
  .option('--runs <count>', 'repeat each timed command, and take the median', wholeNumber(1, 99), 3)
  .option('--json', 'print one JSON document on standard output, and the tables on standard error')
  .addOption(new Option('--markdown', 'the same, with Markdown tables').conflicts('json'))
  .action(runSuites)
  .parseAsync();
