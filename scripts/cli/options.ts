/** Options that several commands take, so that each is spelt and explained in one way. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { GetOptions } from '../../layers/app';

export function asOption(): Option {
  return new Option('--as <keyfile>', 'act as the member who holds this key file; no home is needed');
}

export function budgetOption(scope = 'this run'): Option {
  return new Option('--budget <usd>', `the most that ${scope} may cost (without one, it asks above $1)`);
}

export function dryRunOption(): Option {
  return new Option('--dry-run', 'say what would be done, and change nothing');
}

export function proverOption(fallback = 'as configured, else this process'): Option {
  return new Option(
    '--prover <url|arn>',
    `"safeaudit serve", with its token in $SAFEAUDIT_TOKEN, or a prover function (default: ${fallback})`,
  );
}

export function schemeOption(): Option {
  return new Option(
    '--scheme <scheme>',
    '"public", or "private": faster, but only your auditor can check it (default: public)',
  );
}

export function tagStoreOption(): Option {
  return new Option('--tag-store <location>', 'where the tags go (default: inside the home)');
}

export function rangeOption(): Option {
  return new Option('--range <first-last>', 'only these bytes').argParser((text): GetOptions => {
    const [, first, last] = /^(\d+)-(\d*)$/.exec(text) ?? [];
    const range = { offset: Number(first), length: last ? Number(last) - Number(first) + 1 : undefined };
    if (first !== undefined && (range.length ?? 1) > 0) return range;
    throw new InvalidArgumentError(
      'Give the first and the last byte, such as 0-1023, or the first alone, such as 1024-.',
    );
  });
}

/** How a bucket is reached: each option's field, flag, value and meaning. */
export const ACCESS_OPTIONS = [
  ['endpoint', '--endpoint', 'url', 'a compatible service, or a private endpoint'],
  ['region', '--region', 'region', "the bucket's region, which also sets the prices"],
  ['profile', '--profile', 'name', "the AWS profile that holds the bucket's keys"],
] as const;

export function withAccessOptions(command: Command): Command {
  command.optionsGroup('How the bucket is reached, which is remembered:');
  for (const [, flag, value, meaning] of ACCESS_OPTIONS) command.option(`${flag} <${value}>`, meaning);
  return command.optionsGroup('Options:');
}
