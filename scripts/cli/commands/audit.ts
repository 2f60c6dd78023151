import type { Command } from 'commander';
import type { AuditOptions, AuditResult, Costed, RemoteAuditResult, Verdict } from '../../../layers/app';
import { SafeAuditError } from '../../../layers/base/errors';
import { sumOf } from '../../../layers/base/lists';
import { plural } from '../../../layers/base/text';
import { type Context, examples, refuseWhenRemote, repeatable, run } from '../command';
import { describeError, EXIT } from '../exit';
import { budgetOption, proverOption } from '../options';
import { auditLines, costLines, nextStepLines } from '../wording';

type Options = Omit<AuditOptions, 'keys'> & { key?: string[] };

/** An audit that could not even be recorded. */
interface Failed extends Pick<AuditResult, 'dataset' | 'verdict' | 'findings' | 'provedBlocks' | 'totalBlocks'> {
  readonly error: ReturnType<typeof describeError>;
}

type Outcome = RemoteAuditResult | Costed<AuditResult> | Failed;

function dollars(typed: string | number): number {
  return Number(String(typed).replace('$', ''));
}

const WORST_FIRST: Verdict[] = ['damaged', 'inconclusive', 'intact'];

function repairLine({ findingCount, receipt }: NonNullable<RemoteAuditResult['repairedAfter']>): string {
  return `The run found ${plural(findingCount, 'damaged share')} (${receipt}). After the repairer's work:`;
}

async function auditOne(
  { safe, out, remote }: Context,
  name: string | undefined,
  options: Options,
  isAlone: boolean,
): Promise<Outcome> {
  const { key: keys, ...rest } = options;
  try {
    const label = `Auditing ${name ?? ''}`;
    const result = remote
      ? await out.following(label, (following) => safe.auditRemotely(name, { ...rest, keys, ...following }))
      : await out.withProgress(label, (onProgress) =>
          safe.audit(name, { ...rest, keys, onProgress, confirm: out.confirmCost }),
        );
    if ('repairedAfter' in result && result.repairedAfter) out.say(repairLine(result.repairedAfter));
    const cost = 'cost' in result ? costLines(result.cost) : [];
    out.say(...auditLines(result), ...cost, `Receipt: ${result.receipt}`, ...nextStepLines(result));
    return result;
  } catch (cause) {
    const error = describeError(cause);
    if (isAlone && error.code === 'usage') throw cause;
    out.say(`${name}: INCONCLUSIVE`, `  ${error.message}`);
    return { dataset: name ?? '', verdict: 'inconclusive', findings: [], provedBlocks: 0, totalBlocks: 0, error };
  }
}

async function auditEach(context: Context, names: readonly string[], options: Options): Promise<number> {
  if (options.key || options.receipt)
    throw new SafeAuditError('usage', `--key and --receipt are for one dataset. Name one of: ${names.join(', ')}`);
  const results: Outcome[] = [];
  for (const each of names) {
    if (results.length > 0) context.out.say('');
    const spentUsd = sumOf(results, (result) =>
      'cost' in result ? result.cost.usd : 'spentUsd' in result ? result.spentUsd : 0,
    );
    const budget = options.budget === undefined ? undefined : Math.max(0, dollars(options.budget) - spentUsd);
    results.push(
      await auditOne(context, each, { ...options, budget: spentUsd > 0 ? budget?.toFixed(10) : options.budget }, false),
    );
  }
  const verdict = WORST_FIRST.find((candidate) => results.some((result) => result.verdict === candidate))!;
  const summary = {
    verdict,
    findings: results.flatMap(({ dataset, findings }) => findings.map((finding) => ({ dataset, ...finding }))),
    provedBlocks: sumOf(results, (result) => result.provedBlocks),
    totalBlocks: sumOf(results, (result) => result.totalBlocks),
  };
  context.out.jsonOnly({ ...summary, datasets: results });
  return results.every((result) => 'error' in result && result.error.code === 'usage') ? EXIT.usage : EXIT[verdict];
}

export function auditCommand(program: Command): void {
  program
    .command('audit')
    .summary('prove that sealed data is intact')
    .description(
      'Compare a listing with the catalog, prove a random sample of blocks, and look again at whatever earlier audits left open. Exits 0 if intact, 1 if damaged, 3 if inconclusive.',
    )
    .argument('[name]', 'a dataset (default: each in turn)')
    .option('--full', 'prove every block')
    .option('--key <key>', 'prove this object in full, and look at no others; repeatable', repeatable)
    .option('--damage <share>', 'size the sample to find damage to this share of blocks (default: 1%)')
    .option('--confidence <share>', 'with this probability (default: 99%)')
    .option('--sweep <period>', 'also prove the next slice of a pass over every block, once per period')
    .addOption(budgetOption('this run, over all datasets,'))
    .option('--receipt <file>', 'copy the receipt here')
    .addOption(proverOption())
    .option('--timeout <duration>', "the wait for each of the prover's answers (default: grows with the work)")
    .addHelpText(
      'after',
      examples(
        'safeaudit audit photos',
        'safeaudit audit photos --full --receipt receipt.json',
        'safeaudit audit --sweep 90d --json      # from cron',
        'safeaudit audit raw --prover https://prover.example:7370',
        'safeaudit audit media --remote',
      ),
    )
    .action((name: string | undefined, options: Options, command: Command) =>
      run(command, async (context) => {
        if (context.remote) refuseWhenRemote(options, 'prover', 'timeout');
        const names = name === undefined ? await context.safe.datasets() : [name];
        if (names.length <= 1) {
          const result = await auditOne(context, names[0], options, true);
          context.out.jsonOnly(result);
          return EXIT[result.verdict];
        }
        return auditEach(context, names, options);
      }),
    );
}
