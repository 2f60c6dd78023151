import type { Command } from 'commander';
import type { EstimateOptions, EstimateResult } from '../../../layers/app';
import { formatBytes, plural } from '../../../layers/base/text';
import { examples, run } from '../command';
import { EXIT_DONE } from '../exit';
import { tableOf } from '../wording';

async function linesOf(estimate: EstimateResult): Promise<string[]> {
  const { location, runs, objects, bytes, usd, routine, monthly, alternatives, notes, prices } = estimate;
  const { formatUsd, Money } = await import('../../../layers/cost/money');
  const { Amounts } = await import('../../../layers/cost/rounding');
  const money = (amount: number | null): string => (amount === null ? 'unknown' : formatUsd(amount));
  const checksum =
    alternatives.providerChecksum === null ? '' : `; S3's checksum job ${money(alternatives.providerChecksum)}`;
  const searches = runs === 'deployed' && usd.seal !== 0 ? ', looking for new objects too' : '';
  const parts = Object.entries({
    [plural(Number(routine.audits.toPrecision(3)), 'sampled audit') + searches]: monthly.audits,
    [`a sweep of every block in ${plural(routine.sweepDays ?? 0, 'day')}`]: monthly.sweep,
    'storing tags': monthly.storage,
    'fixed, for this dataset': monthly.fixed,
    'fixed, shared by all': monthly.shared,
  }).filter(([, amount]) => amount !== 0);
  const total = new Money(usd.monthly ?? 0);
  const amounts = new Amounts(total);
  const isKnown = usd.monthly !== null;
  const shown = isKnown
    ? amounts.formatAll(parts.map(([, amount]) => new Money(amount!)))
    : parts.map(([, amount]) => money(amount));
  const rows = [
    ...(usd.seal === 0 ? [] : [['Sealing, once', money(usd.seal), '']]),
    ['A sampled audit', money(usd.audit), `downloading the sample ${money(alternatives.sampledDownload)}`],
    ['A full audit', money(usd.fullAudit), `downloading it all ${money(alternatives.download)}${checksum}`],
    [
      'A month',
      isKnown ? amounts.format(total) : money(null),
      `downloading the same blocks ${money(alternatives.monthlyDownloads)}`,
    ],
    ...parts.map(([name], i) => [`  ${name}`, shown[i]!, '']),
  ];
  const how = runs === 'deployed' ? 'with the stack deployed' : 'run from this machine';
  return [
    `${plural(objects, 'object')} (${formatBytes(bytes)})${location ? ` in ${location}` : ''}, ${how}:`,
    '',
    ...tableOf(['', 'ESTIMATE', 'INSTEAD'], rows),
    '',
    ...notes,
    prices,
  ];
}

export function estimateCommand(program: Command): void {
  program
    .command('estimate')
    .summary('price sealing and auditing, before doing either')
    .description(
      'Price a real listing without reading any object, or a dataset that you describe. A folder is priced as if it were on S3.',
    )
    .argument('[location|name]', 'a folder, a bucket, or a dataset')
    .option('--size <size>', 'describe a dataset instead, such as 10TiB')
    .option('--objects <count>', 'how many objects it has (default: one for each 10 MiB)')
    .option('--cloud <cloud>', 'aws, gcp or azure (default: aws)')
    .option('--class <class>', 'its storage class, such as STANDARD_IA')
    .option('--region <region>', 'its region')
    .option('--endpoint <url>', 'an S3-compatible service')
    .option('--block-size <size>', 'default: 256KiB')
    .option('--schedule <schedule>', 'how often it is audited (default: daily)')
    .option('--sweep <period>', 'how often every block is proved, or off (default: 90d)')
    .option(
      '--runs <where>',
      '"deployed" beside the data, or from "here" (default: as a known dataset runs now, else deployed)',
    )
    .addHelpText(
      'after',
      examples('safeaudit estimate s3://acme-media', 'safeaudit estimate --cloud aws --size 10TiB --objects 1000000'),
    )
    .action((source: string | undefined, options: EstimateOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await safe.estimate(source, options);
        out.result(result, await linesOf(result));
        return EXIT_DONE;
      }),
    );
}
