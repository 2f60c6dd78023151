/** What the vault's commands share. */
import { type Command, Option } from 'commander';
import type { VaultInfo, VaultStore, VaultWriteOptions, VaultWritten } from '../../../../layers/app';
import { SafeAuditError } from '../../../../layers/base/errors';
import { repeatable } from '../../command';
import { ACCESS_OPTIONS } from '../../options';
import type { Output } from '../../output';

const ACCESS = [
  ...ACCESS_OPTIONS,
  ['credentialsSecret', '--credentials-secret', 'name', "the secret in Secrets Manager that holds the bucket's keys"],
] as const;

export type Access = Partial<Record<(typeof ACCESS)[number][0], string[]>>;

/** Where several stores are named, each value starts with its store's position. */
export function withAccess(command: Command, isNumbered: boolean): Command {
  for (const [, flag, value, meaning] of ACCESS) {
    command.option(
      `${flag} <${isNumbered ? 'n=' : ''}${value}>`,
      `for the ${isNumbered ? 'n-th' : 'new'} store: ${meaning}`,
      repeatable,
    );
  }
  return command;
}

export function storesFrom(locations: readonly string[], access: Access): VaultStore[] {
  const stores = locations.map((location): Exclude<VaultStore, string> => ({ location }));
  for (const [field, flag, what] of ACCESS) {
    for (const text of access[field] ?? []) {
      const [, position = stores.length === 1 ? 1 : 0, value] = /^(?:(\d+)=)?(.*)$/s.exec(text)!;
      const store = stores[Number(position) - 1];
      if (!store)
        throw new SafeAuditError(
          'usage',
          `Say which store ${flag} is for, from 1 to ${stores.length}: ${flag} 2=${what.toUpperCase()}`,
        );
      store[field] = value;
    }
  }
  return stores;
}

export function infoLines({ stores, tolerated, needed, group }: VaultInfo): string[] {
  return [
    ...stores.map((location, i) => `  store ${i + 1}  ${location}`),
    `It works with any ${tolerated} of them down or lying, and any ${needed} give back a file.`,
    ...(group === undefined ? [] : [`The members of "${group}" can read it.`]),
  ];
}

export function waitOption(): Option {
  return new Option(
    '--wait <duration>',
    'how long to wait for a silent store once the others have answered (default: 5 to 9s)',
  );
}

export function writing<T>(
  out: Output,
  label: string,
  { wait }: { wait?: string },
  work: (options: VaultWriteOptions) => Promise<T>,
): Promise<T> {
  const onBusy = (): void => out.notice('Waiting for another writer of this vault to finish.');
  return out.withProgress(label, (onProgress) => work({ wait, onBusy, onProgress }));
}

export function pendingLines({ dataset, pending }: VaultWritten): string[] {
  if (pending.length === 0) return [];
  return [`NOT WRITTEN to ${pending.join(', ')}. The other stores have it. Run: safeaudit vault repair ${dataset}`];
}
