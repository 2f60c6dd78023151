import type { Command } from 'commander';
import type { ReportOptions } from '../../../layers/app';
import { writeUserFile } from '../../../layers/app/user-files';
import { SafeAuditError } from '../../../layers/base/errors';
import { describeUnpriced } from '../../../layers/cost/unpriced';
import { examples, run, wholeNumber } from '../command';
import { EXIT_DONE } from '../exit';

type Options = ReportOptions & { format?: string; out?: string };

function formatOf({ format, out }: Options): string | undefined {
  if (format !== undefined || !out) return format;
  if (/\.(pdf|xlsx?)$/i.test(out))
    throw new SafeAuditError('usage', `Cannot write ${out}. Name a .csv file for a spreadsheet, or print a .html one.`);
  return /\.(focus)\.csv$|\.(csv|json)$/i.exec(out)?.slice(1).join('') ?? 'html';
}

export function reportCommand(program: Command): void {
  program
    .command('report')
    .summary("write a month's cost report")
    .description(
      'Report what was spent, by team, dataset, cloud and meter, from the usage that each job recorded. With no format or file, print a summary.',
    )
    .option('--month <month>', 'such as 2027-01 (default: this month)')
    .option('--format <format>', "html, csv, focus or json (default: from the file's name)")
    .option('--out <file>', 'default: standard output')
    .option('--group-by <label>', 'the label that costs are allocated by (default: team)')
    .option('--months <count>', 'how many months the trend shows (default: 2)', wholeNumber(2, 12))
    .option('--as-if-s3', 'price work in folders as if they were on S3')
    .addHelpText(
      'after',
      examples(
        'safeaudit report',
        'safeaudit report --month 2027-01 --format html --out january.html',
        'safeaudit report --format focus --out focus.csv',
      ),
    )
    .action((options: Options, command: Command) =>
      run(command, async ({ safe, out }) => {
        const format = formatOf(options)?.toLowerCase() ?? (out.json ? 'json' : undefined);
        const report = await safe.report(options);
        const summary = report.summary.body.trimEnd().split('\n');
        if (report.unpriced.length > 0 && (format === 'csv' || format === 'focus')) {
          out.notice(`Warning: the amounts are too low, as ${describeUnpriced(report.unpriced)}`);
        }
        if (format === undefined) {
          out.say(...summary);
        } else if (options.out) {
          await writeUserFile(options.out, Buffer.from(await report.render(format)));
          out.result({ month: report.month, totalUsd: report.totalUsd, format, out: options.out }, [
            ...summary,
            `Wrote ${options.out}`,
          ]);
        } else if (out.json && format !== 'json') {
          throw new SafeAuditError('usage', `With --json, a report in ${format} needs --out FILE.`);
        } else {
          out.document(await report.render(format));
        }
        return EXIT_DONE;
      }),
    );
}
