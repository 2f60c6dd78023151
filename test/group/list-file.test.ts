import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readMemberList } from '../../layers/app/group/list-file';
import { temporaryFolder } from '../storage/helpers';
import { failure } from '../support/failure';

function read(content: string | Buffer) {
  const file = join(temporaryFolder(), 'list.csv');
  writeFileSync(file, content);
  return readMemberList(file);
}

test.each([
  ['plain', 'ann@x.org\nzoë@x.org\n'],
  ['with a mark, CRLF, capitals and gaps', '\ufeff# staff, all\r\n Ann@X.org \r\n\r\nzoe\u0308@x.org'],
  ['with old Mac line ends', 'ann@x.org\rzoë@x.org\r'],
  ['in UTF-16', Buffer.from('\ufeffann@x.org\r\nzoë@x.org\r\n', 'utf16le')],
  ['quoted, with empty cells', '"ann@x.org",,\n,,\n"zoë@x.org",,\n'],
  ['under a heading', 'E-mail\nann@x.org\nzoë@x.org\n'],
  ['as a table', 'ID,Name,Email Address\n1,"Lee, Ann",ann@x.org\n2,Zoë,zoë@x.org\n'],
  ['with semicolons and a title', 'sep=;\nStaff, as of May\n\nname;email\nLee, Ann;ann@x.org\nZoë;zoë@x.org\n'],
  ['beside numbers', 'id,Work Email\n1,ann@x.org\n2,zoë@x.org\n'],
  ['copied from Outlook and a link', "'ann@x.org'; mailto:zoë@x.org"],
  ['under "name"', 'Name\nann@x.org\nzoë@x.org\n'],
  ['with tabs', 'name\tmail\nLee, Ann\tann@x.org\nZoë\tzoë@x.org\n'],
  ['on one line', 'ann@x.org, zoë@x.org'],
  ['pasted from a mail', 'Lee, Ann <ann@x.org>; Zoë <zoë@x.org>;'],
  ['with names in quotes', '"Lee, Ann" <ann@x.org>, "Zoë" <zoë@x.org>'],
])('a list %s', async (_, content) => {
  expect((await read(content)).ids).toEqual(['ann@x.org', 'zoë@x.org']);
});

test.each([
  ['\n# nobody\n', /names no members/],
  ['email\n', /names no members/],
  ['ann@x.org\n\nbob smith\n', /line 3: "bob smith" is not an identity/],
  ['ann,ann@x.org\n', /line 1: there are several columns/],
  ['member,ann@x.org\nmember,bob@x.org\n', /line 1: there are several columns/],
  ['no,email\n#1,ann@x.org\n', /line 2: this may be a row or a comment/],
  ['Correo\nann@x.org\nbob@x.org\n', /line 1: "correo" may be a heading/],
  ['id,contact\n1,ann@x.org\n', /line 2: the members may be the addresses/],
  ['id,username\n1,ann\n', /line 1: the members may be under "id" or "username"/],
  ['name,email\nAnn,ann@x.org\nBob,n/a\n', /line 3: the column "email" has no address/],
  ['name,email\nAnn,\n', /line 2: the column "email" is empty/],
  ['name,email\nLee,Ann,ann@x.org\n', /line 2: this row has more cells/],
  ['email,name\n"ann@x.org,Ann\n', /as CSV/],
  [Buffer.from('zoë@x.org', 'latin1'), /is not UTF-8/],
])('%j is refused', async (content, message) => {
  await expect(read(content)).rejects.toMatchObject(failure('usage', message));
});
