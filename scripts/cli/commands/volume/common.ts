/** What the commands that write to a volume share. */
import type { Command } from 'commander';
import type { VolumeCommit } from '../../../../layers/app';
import { plural } from '../../../../layers/base/text';
import { proverOption } from '../../options';

export function commitLines({ repaired, notCleaned }: VolumeCommit): string[] {
  return [
    ...(repaired.length > 0 ? [`Rebuilt ${plural(repaired.length, 'damaged run')}.`] : []),
    ...(notCleaned ? [`Superseded objects were left in place: ${notCleaned}`] : []),
  ];
}

export function withMerger(command: Command): Command {
  return command
    .option(
      '--merger <url|arn>',
      'of "serve --merge" or a merger function, beside the store (default: as configured, else this process)',
    )
    .addOption(proverOption("the merger's URL, else as configured"));
}
