/** Holds every command to the conventions in docs/commands.md. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createProgram } from '../../scripts/cli/program';
import { temporaryFolder } from '../storage/helpers';
import { CHECKOUT } from '../support/command';
import { commandFor, commandsOf, invocationsIn } from './tree';

const COMMANDS = commandsOf();
const VERBS = [...COMMANDS].filter(([, command]) => command.commands.length === 0);
const page = (name: string) => readFileSync(join(CHECKOUT, name), 'utf8');

test.each([...COMMANDS])('%s is documented, and its examples are right', (path, command) => {
  let help = '';
  command.configureOutput({ writeOut: (text) => void (help += text) }).outputHelp();
  const examples = invocationsIn(help.split('\nExamples:\n')[1] ?? '').map(commandFor);
  expect(examples.some((example) => example.startsWith(path))).toBe(true);
  expect(command.summary()).toMatch(/^[a-z].*[^.]$/);
  expect(command.description()).toMatch(/^[A-Z].*\.$/);
  expect(command.registeredArguments.filter(({ description }) => !description)).toEqual([]);

  const [family, verb = family] = path.split(' ');
  const guide = { vault: 'vaults', volume: 'volumes', group: 'groups', doc: 'documents' }[family];
  expect(page(`docs/${guide && verb !== family ? guide : 'commands'}.md`)).toMatch(
    new RegExp(`^\\| .*\`(${family} )?${verb}[ \`]`, 'm'),
  );
});

test.each(['README.md', ...['commands', 'vaults', 'volumes', 'groups', 'documents'].map((name) => `docs/${name}.md`)])(
  'the commands in %s are right',
  (name) => {
    const blocks = page(name).match(/^```sh\n.*?^```/gms);
    expect(invocationsIn(blocks.join('\n')).map(commandFor).length).toBeGreaterThan(0);
  },
);

test('an option takes the same kind of value wherever it is, and what is worked on is named first', () => {
  const spellings = new Map<string, Set<string>>();
  for (const [path, { options, registeredArguments }] of VERBS) {
    for (const { long, flags } of options)
      spellings.set(long, (spellings.get(long) ?? new Set()).add(flags.replace('<n=', '<')));
    if (registeredArguments.length > 0 && !/^(key|verify)/.test(path))
      expect(registeredArguments[0].name()).toMatch(/^(names?|location)/);
  }
  // `restore --from` names a whole copy, not a file; `put --replace` takes the reason that the history keeps.
  expect([...spellings].flatMap(([long, all]) => (all.size > 1 ? long : []))).toEqual(['--from', '--replace']);
});

/** In order. `@` stands for the test's folder, and the pattern is for the text. */
const SESSION: [line: string, text?: RegExp][] = [
  ['key create'],
  ['key show'],
  ['key export'],
  ['key backup @/secret'],
  ['key restore @/secret'],
  ['seal @/photos --block-size 4KiB', /^Sealed 1 .*\nNext: safeaudit audit photos\n$/s],
  ['seal photos', /^Nothing new to seal\./],
  ['put photos @/file'],
  ['get photos file @/out/', /^Checked and wrote .*\/out\/file /],
  ['ls photos fi', /^[^\n]* file\n$/],
  ['audit @/photos --receipt @/receipt.json', /^photos: INTACT/],
  ['verify @/receipt.json'],
  ['findings photos'],
  ['history photos'],
  ['accept photos --all --reason none', /^Nothing to accept\./],
  ['restore photos', /^Nothing to restore\./],
  ['clean photos', /^Nothing to delete\./],
  ['group create team @/team --partition-size 4', /^Created the group "team".*\nNext: .*\n$/s],
  ['group add team ann bob'],
  ['group add team ann', /^Nothing to add/],
  ['group issue team ann --out @/ann.key'],
  ['group remove team bob'],
  ['group delegate team --out @/team.secret'],
  ['group ls team'],
  ['group prune team', /^Nothing to delete\./],
  ['vault create archive @/a @/b @/c @/d --block-size 4KiB', /^Created the vault "archive".*\nNext: .*\n$/s],
  ['vault put archive @/photos'],
  ['vault sync archive @/photos', /^Nothing to sync\./],
  ['put archive @/file', /as version 1\./],
  ['vault get archive file @/out/'],
  ['get archive photos @/fetched', /^Checked and wrote 2 files/],
  ['vault rm archive file'],
  ['vault ls archive'],
  ['ls archive', /^.* photos\/a\n.* photos\/file\n$/],
  ['vault share archive team'],
  ['vault prune archive --dry-run', /^Would delete/],
  ['vault repair archive', /^Nothing to repair\./],
  ['vault replace-store archive 4 @/e'],
  ['vault recover archive @/a @/b @/c @/e'],
  ['volume create db @/store --block-size 4KiB', /^Created the volume "db".*version 1 .*\nNext: .*\n$/s],
  ['volume push db @/file'],
  ['volume push db @/file', /^Nothing to send\./],
  ['volume pull db @/pulled', /^Checked and wrote/],
  ['volume repair db', /^Nothing to repair\./],
  ['volume status db'],
  ['doc create @/plan --group team --from @/file', /^Created the document "plan".*version 1 .*\nNext: .*\n$/s],
  ['doc splice @/plan --insert x'],
  ['doc splice @/plan --at 0 --delete 0', /^Nothing to commit\./],
  ['doc cat plan'],
  ['doc log @/plan'],
  ['doc repack @/plan'],
  ['doc recover @/plan --dry-run'],
  ['status', /^archive +vault .*^db +volume .*^photos +dataset .*^plan +dataset .*^team +group /ms],
  ['status team', /^NAME .*\nteam +group [^\n]*\n$/],
  ['estimate photos'],
  ['report'],
  ['doctor'],
];
/** These need a process of their own or a deployment, and have tests that give them one. */
const ELSEWHERE = ['demo', 'doc edit', 'key push', 'serve'];
/** They are about the whole home, or print a list. */
const UNNAMED = /^(key|status|estimate|report|doctor|findings|doc log)|\bls\b/;

function inFreshHome() {
  const folder = temporaryFolder();
  mkdirSync(join(folder, 'photos'));
  for (const name of ['photos/a', 'file']) writeFileSync(join(folder, name), name);
  return async (line: string, ...more: string[]) => {
    const args = `${line} --home @/home --keys @/keys --threads 0`.split(' ').map((word) => word.replace('@', folder));
    let stdout = '';
    jest.spyOn(process.stdout, 'write').mockImplementation((text) => Boolean((stdout += String(text)) || true));
    jest.spyOn(process.stderr, 'write').mockImplementation(() => true);
    try {
      await createProgram().parseAsync([...args, ...more], { from: 'user' });
      expect([line, process.exitCode]).toEqual([line, 0]);
      return stdout;
    } finally {
      jest.restoreAllMocks();
      process.exitCode = undefined;
    }
  };
}

test('the session leaves out no command', () => {
  const walked = new Set([...SESSION.map(([line]) => commandFor(line.split(' '))), ...ELSEWHERE]);
  expect([...walked].sort()).toEqual(VERBS.map(([path]) => path).sort());
});

test('in JSON, a result names its subject, and times and sizes have one form', async () => {
  const run = inFreshHome();
  for (const [line] of SESSION) {
    const result = JSON.parse(await run(line, '--json'), (field, value) => {
      if (/At$/.test(field) && value !== null) expect(new Date(value).toISOString()).toBe(value);
      if (/(Bytes|Count|Blocks)$/.test(field)) expect([field, Number.isInteger(value)]).toEqual([field, true]);
      return value;
    });
    if (!UNNAMED.test(line))
      expect(result).toHaveProperty({ group: 'group', doc: 'location' }[line.split(' ')[0]] ?? 'dataset');
  }
});

test('in text, results read alike, and each next step is a right command', async () => {
  const run = inFreshHome();
  for (const [line, pattern = /^/] of SESSION) {
    const text = await run(line);
    expect(text).toMatch(pattern);
    expect(text).not.toMatch(/undefined|NaN|\[object/);
    for (const [, next] of text.matchAll(/Next: safeaudit (.*)/g)) expect(commandFor(next.split(' '))).toBeDefined();
  }

  for (const [mistake, message] of [
    ['restore archive', /"archive" is a vault: .*vault repair/],
    ['get db file @/x', /"db" is a volume: .*volume pull/],
    ['vault ls db', /"db" is a volume, not a vault: /],
    ['volume pull photos @/x', /"photos" is an ordinary dataset, not a volume: /],
    ['vault ls archiv', /no vault called "archiv". The home has: archive, db/],
    ['audit @/a', /no dataset called/],
    ['put archive @/file --replace why', /Leave out --replace/],
    ['ls archive --format md5sum', /Leave out --format/],
    ['vault audit archive', /run: safeaudit audit$/],
    ['volume ls', /It has: create, push/],
    ['key bakup @/x', /no command "bakup". It has: show/],
  ] as const) {
    await expect(run(mistake)).rejects.toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
  }
});
