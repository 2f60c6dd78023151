/** `volume push` and `pull`. */
import type { Command } from 'commander';
import type { PushOptions } from '../../../../layers/app';
import { formatBytes, formatCount, plural } from '../../../../layers/base/text';
import { examples, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import { commitLines, withMerger } from './common';

export function pushCommand(volume: Command): void {
  withMerger(volume.command('push'))
    .summary('make a file the next version, sending only what changed')
    .description(
      'Send the blocks of a file that differ from the latest version, have them coded and proved, and commit them all at once. A file that changes meanwhile is refused.',
    )
    .argument('<name>', 'a volume')
    .argument('<file>', 'a regular file, such as a database or a disk image')
    .option('--full', 'send every block, and rely on nothing that the store has')
    .addHelpText(
      'after',
      examples('safeaudit volume push db app.sqlite', 'safeaudit volume push vm disk.img --merger https://nas:7370'),
    )
    .action((name: string, file: string, options: PushOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const pushed = await out.withProgress('Uploading', (onProgress) =>
          safe.volumes.push(name, file, { ...options, onProgress }),
        );
        const { changedBlocks, totalBlocks, changedBytes, version, sizeBytes } = pushed;
        const sent =
          changedBlocks > 0
            ? `Sent ${formatCount(changedBlocks)} of ${plural(totalBlocks, 'block')} (${formatBytes(changedBytes)}).`
            : 'Nothing to send.';
        out.result({ dataset: name, ...pushed }, [
          `${sent} "${name}" is at version ${version}, with ${formatBytes(sizeBytes)}.`,
          ...commitLines(pushed),
        ]);
        return EXIT_DONE;
      }),
    );
}

export function pullCommand(volume: Command): void {
  volume
    .command('pull')
    .summary('write the latest version to a file')
    .description(
      'Download the latest version, check every block, and recover those that are damaged. Exits 1, leaving the file as it was, if that is not possible.',
    )
    .argument('<name>', 'a volume')
    .argument('<out>', 'the file to write it to')
    .addHelpText('after', examples('safeaudit volume pull db restored.sqlite'))
    .action((name: string, file: string, _options: object, command: Command) =>
      run(command, async ({ safe, out }) => {
        const pulled = await out.withProgress('Downloading', (onProgress) =>
          safe.volumes.pull(name, file, { onProgress }),
        );
        const { version, sizeBytes, recovered } = pulled;
        out.result({ dataset: name, ...pulled }, [
          `Checked and wrote version ${version} to ${file} (${formatBytes(sizeBytes)}).`,
          ...(recovered.length > 0
            ? [`Recovered blocks of ${plural(recovered.length, 'damaged run')}. Run: safeaudit volume repair ${name}`]
            : []),
        ]);
        return EXIT_DONE;
      }),
    );
}
