/** `volume repair` and `status`. */
import type { Command } from 'commander';
import type { VolumeOptions, VolumeStatus } from '../../../../layers/app';
import { formatBytes, formatCount, plural } from '../../../../layers/base/text';
import { examples, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import { formatTime, tableOf } from '../../wording';
import { commitLines, withMerger } from './common';

const HEAD = ['NAME', 'VERSION', 'SIZE', 'STORED', 'RUNS', 'COMMITTED', 'LAST AUDIT', 'LOCATION'];

function rowOf({
  name,
  version,
  sizeBytes,
  storedBytes,
  runs,
  committedAt,
  lastAudit,
  location,
}: VolumeStatus): string[] {
  return [
    name,
    formatCount(version),
    formatBytes(sizeBytes),
    formatBytes(storedBytes),
    formatCount(runs.length),
    formatTime(committedAt),
    lastAudit ? `${lastAudit.verdict}, ${formatTime(lastAudit.startedAt)}` : 'none',
    location,
  ];
}

function statusLines(volumes: readonly VolumeStatus[]): string[] {
  if (volumes.length === 0) return ['There are no volumes. Start with: safeaudit volume create NAME LOCATION'];
  const damaged = volumes.filter(({ damagedRuns }) => damagedRuns > 0);
  return [
    ...tableOf(HEAD, volumes.map(rowOf)),
    ...damaged.map(
      ({ name, damagedRuns }) =>
        `"${name}" has ${plural(damagedRuns, 'damaged run')}. Run: safeaudit volume repair ${name}`,
    ),
  ];
}

export function repairCommand(volume: Command): void {
  withMerger(volume.command('repair'))
    .summary('rebuild damaged runs')
    .description(
      'Prove every run in full, and rebuild those that fail from what is left of them. Exits 1 if one is past recovery.',
    )
    .argument('<name>', 'a volume')
    .addHelpText('after', examples('safeaudit volume repair db && safeaudit audit db'))
    .action((name: string, options: VolumeOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await out.withProgress('Repairing', (onProgress) =>
          safe.volumes.repair(name, { ...options, onProgress }),
        );
        out.result({ dataset: name, name, ...result }, [
          ...(result.repaired.length === 0 ? ['Nothing to repair.'] : []),
          ...commitLines(result),
          `Every run of "${name}" is proved in full.`,
        ]);
        return EXIT_DONE;
      }),
    );
}

export function statusCommand(volume: Command): void {
  volume
    .command('status')
    .summary("show a volume's version, size and runs")
    .description('Show what the home knows of each volume. It reads no data and proves nothing.')
    .argument('[name]', 'a volume (default: all)')
    .addHelpText('after', examples('safeaudit volume status', 'safeaudit volume status db --json'))
    .action((name: string | undefined, _options: object, command: Command) =>
      run(command, async ({ safe, out }) => {
        const volumes = name === undefined ? await safe.volumes.list() : [await safe.volumes.status(name)];
        out.result(name === undefined ? { volumes } : { dataset: name, ...volumes[0]! }, statusLines(volumes));
        return EXIT_DONE;
      }),
    );
}
