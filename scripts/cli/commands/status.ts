import type { Command } from 'commander';
import type { DatasetStatus, Overview } from '../../../layers/app';
import { formatBytes, formatCount, plural } from '../../../layers/base/text';
import { examples, run } from '../command';
import { EXIT_DONE, EXIT_INCOMPLETE } from '../exit';
import { formatTime, tableOf, unlessZero } from '../wording';

const HEAD = ['NAME', 'KIND', 'VERDICT', 'LAST AUDIT', 'FINDINGS', 'OBJECTS', 'STORED', 'OLDEST PROOF', 'LOCATION'];

/** For something with no figures to show. */
function bareRow(name: string, kind: string, verdict: string, location: string): string[] {
  return [name, kind, verdict, '-', '-', '-', '-', '-', location];
}

function placeOf({ kind, location, stores, margin }: DatasetStatus): string {
  if (kind !== 'vault') return location ?? '-';
  return stores ? `${plural(stores.length, 'store')}, margin ${margin}` : 'several stores';
}

function rowOf(status: DatasetStatus): string[] {
  const { name, kind, error, sealedAt, lastAudit } = status;
  if (error) return bareRow(name, kind ?? '-', 'error', placeOf(status));
  if (!sealedAt) return bareRow(name, kind ?? 'dataset', kind ? 'not created' : 'not sealed', placeOf(status));
  return [
    name,
    kind ?? 'dataset',
    lastAudit?.verdict ?? 'not audited',
    lastAudit ? formatTime(lastAudit.startedAt) : '-',
    formatCount(status.openFindings),
    formatCount(status.objects),
    formatBytes(status.totalBytes),
    status.provedSince?.slice(0, 10) ?? '-',
    placeOf(status),
  ];
}

function problemLines({ name, error, lastAudit, openFindings, unprovedObjects }: DatasetStatus): string[] {
  if (error) return [error];
  if (lastAudit?.verdict === 'damaged' && openFindings + unprovedObjects === 0)
    return [`The findings of "${name}" were closed after its last audit. Next: safeaudit audit ${name}`];
  const open = unlessZero(
    [openFindings, plural(openFindings, 'open finding')],
    [unprovedObjects, plural(unprovedObjects, 'unproved object')],
  );
  return unlessZero([open.length, `"${name}" has ${open.join(' and ')}. See: safeaudit findings ${name}`]);
}

function linesOf({ home, datasets, groups, error }: Overview): string[] {
  const rows = [...datasets.map(rowOf), ...groups.map(({ name, location }) => bareRow(name, 'group', '-', location))];
  if (rows.length === 0) return [error ?? `${home} has no datasets. Start with: safeaudit seal LOCATION`];
  return [...tableOf(HEAD, rows), ...datasets.flatMap(problemLines), ...(error ? [error] : [])];
}

export function statusCommand(program: Command): void {
  program
    .command('status')
    .summary('list everything in the home, with its last verdict')
    .description(
      'Show what the home knows of each dataset, vault, volume and group. A document is a dataset. It reads no data and proves nothing.',
    )
    .argument('[name]', 'one of them (default: all)')
    .addHelpText('after', examples('safeaudit status', 'safeaudit status photos --json'))
    .action((name: string | undefined, _options: object, command: Command) =>
      run(command, async ({ safe, out }) => {
        const overview = await safe.overview(name);
        out.result(overview, linesOf(overview));
        return [overview, ...overview.datasets].some(({ error }) => error) ? EXIT_INCOMPLETE : EXIT_DONE;
      }),
    );
}
