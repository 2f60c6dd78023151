/** What the group's commands share. */
import { Option } from 'commander';
import type { GroupSummary } from '../../../../layers/app';
import { plural } from '../../../../layers/base/text';

export function skipOption(): Option {
  return new Option('--skip-unreachable', "go on although one of the group's documents cannot be read");
}

export function figuresOf({ memberCount, partitions, epoch, vaults }: GroupSummary): string {
  const shared = vaults.length > 0 ? `, sharing ${vaults.join(', ')}` : '';
  return `${plural(memberCount, 'member')} in ${plural(partitions, 'partition')}, epoch ${epoch}${shared}`;
}
