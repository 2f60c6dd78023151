/**
 * A folder that an outside auditor can check offline: the signed parts of a dataset's home, and what follows from them.
 *
 * Exporting copies whatever compiling the dossier reads. Verifying compiles it again from that copy.
 */
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, readdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'csv-stringify';
import { z } from 'zod';
import { compileDossier, type Dossier, type DossierOptions, type Gap } from '../../audit/dossier';
import { type AuditSummary, Books, type Heads } from '../../audit/ledger';
import {
  countSchema,
  decodeJson,
  encodeReadableJson,
  FORMAT,
  formatSchema,
  hashSchema,
  isoTime,
  timeSchema,
} from '../../base/codec';
import { SafeAuditError } from '../../base/errors';
import { MAX_IDENTITY_BYTES, MAX_PAGE_BYTES } from '../../base/limits';
import { DAY_MS } from '../../base/time';
import { headRefSchema, refOf } from '../../chain/chain';
import { auditorKeysOf, datasetIdOf, decodeIdentity, fingerprintOf, type Identity } from '../../chain/identity';
import { canonicalJson, isSignedBy, sign, signatureSchema, type Statement } from '../../chain/signature';
import { signerFromSeed } from '../../crypto/signing';
import { isFolder, resolveLocation } from '../../storage/location';
import { withPrefix } from '../../storage/prefixed';
import { ifFound, type Store } from '../../storage/store';
import { configOf, openSealed } from '../datasets';
import { auditorSecret } from '../keys';
import { nameSchema } from '../settings/units';
import { readUserFile } from '../user-files';
import type { Workspace } from '../workspace';
import { EVIDENCE_PREFIX, IDENTITY_FILE, OBJECTS_FILE, SUMMARY_FILE } from './export-layout';

const FILE_MANAGERS_OWN = /(^|\/)(\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)$/i;
/** One run that is missed makes a gap, and one that is late does not. */
const GAP_IN_PERIODS = 1.5;

const summarySchema = z.strictObject({
  format: formatSchema,
  dataset: nameSchema,
  exportedAt: timeSchema,
  maxGapMs: countSchema,
  catalog: headRefSchema,
  ledger: headRefSchema.nullable(),
  objectsHash: hashSchema,
  gaps: z.array(z.unknown()),
  acceptances: z.array(z.unknown()),
  audits: z.array(z.unknown()),
  signature: signatureSchema,
});
type Summary = Omit<z.output<typeof summarySchema>, 'signature'>;

export interface ExportResult {
  readonly dataset: string;
  readonly exportedAt: string;
  readonly audits: number;
  readonly acceptances: number;
  /** Stretches in which no audit was carried out completely. */
  readonly gaps: readonly Gap[];
  readonly lastAudit: AuditSummary | null;
}

function statementOf(identity: Identity, body: Summary): Statement {
  return { type: 'export', scope: datasetIdOf(identity, body.dataset), body };
}

/** Returns the hash of the CSV. */
async function writeObjects(dossier: Dossier, file: string | undefined): Promise<string> {
  const hash = createHash('sha256');
  const columns = ['key', 'sizeBytes', 'sealedAt', 'provedAt', 'sampledAt', 'finding'];
  await pipeline(
    dossier.objects(),
    stringify({ header: true, columns, escape_formulas: true }),
    async function* (csv: AsyncIterable<Buffer>) {
      for await (const bytes of csv) {
        hash.update(bytes);
        yield bytes;
      }
    },
    createWriteStream(file ?? devNull),
  );
  return hash.digest('hex');
}

/** The same store, adding to `keys` what is read from it. */
function watched(store: Store, keys: Set<string>, onFirst?: (key: string, bytes: Uint8Array) => Promise<void>): Store {
  return {
    ...store,
    async get(key, maxBytes) {
      const bytes = await store.get(key, maxBytes);
      const isFirst = !keys.has(key);
      keys.add(key);
      if (isFirst) await onFirst?.(key, bytes);
      return bytes;
    },
  };
}

async function summarise(
  books: Books,
  options: DossierOptions,
  objectsFile?: string,
): Promise<{ summary: Summary; result: ExportResult }> {
  const heads: Heads = await books.heads();
  const dossier = await compileDossier(books, heads, options);
  const { gaps, acceptances, audits } = dossier;
  const about = { dataset: books.home.name, exportedAt: isoTime(options.untilMs) };
  const refs = { catalog: refOf(heads.catalog!), ledger: heads.ledger ? refOf(heads.ledger) : null };
  const objectsHash = await writeObjects(dossier, objectsFile);
  return {
    summary: { format: FORMAT, ...about, maxGapMs: options.maxGapMs, ...refs, objectsHash, gaps, acceptances, audits },
    result: { ...about, audits: audits.length, acceptances: acceptances.length, gaps, lastAudit: audits[0] ?? null },
  };
}

export async function exportHistory(
  workspace: Workspace,
  name: string | undefined,
  directory: string,
): Promise<ExportResult> {
  const location = resolveLocation(directory);
  const existing = statSync(location, { throwIfNoEntry: false });
  if (!isFolder(location) || (existing && (!existing.isDirectory() || readdirSync(location).length > 0))) {
    throw new SafeAuditError('usage', `${directory} is not an empty folder. Name a new one to export into.`);
  }
  const { home } = (await openSealed(workspace, name)).books;
  const signer = signerFromSeed(await auditorSecret(workspace));
  const out = await workspace.openStore({ location }, { create: true });
  const copying = watched(home.store, new Set(), (key, bytes) => out.put(EVIDENCE_PREFIX + key, bytes));
  const maxGapMs = GAP_IN_PERIODS * (configOf(workspace, home.name)?.schedule?.periodMs ?? DAY_MS);
  try {
    const { summary, result } = await summarise(
      new Books({ ...home, store: copying }),
      { untilMs: workspace.now(), maxGapMs },
      join(location, OBJECTS_FILE),
    );
    await out.put(IDENTITY_FILE, encodeReadableJson(home.identity));
    await out.put(
      SUMMARY_FILE,
      encodeReadableJson({ ...summary, signature: sign(signer, statementOf(home.identity, summary)) }),
    );
    return result;
  } catch (error) {
    // Half an export is of no use, and would keep the folder from being named again.
    for (const part of [EVIDENCE_PREFIX, OBJECTS_FILE, IDENTITY_FILE])
      await rm(join(location, part), { recursive: true, force: true });
    throw error;
  }
}

/** Throws `untrusted`, saying why, unless all of it is authentic. The identity inside the folder is checked, never trusted. */
export async function checkExport(
  workspace: Workspace,
  location: string,
  identity: Identity,
  check: DossierOptions['check'],
): Promise<ExportResult> {
  const edited = (name: string): Error =>
    new SafeAuditError('untrusted', `${join(location, name)} was edited or removed.`);
  const file = join(location, SUMMARY_FILE);
  if (!existsSync(file)) throw edited(SUMMARY_FILE);
  const { signature, ...claimed } = decodeJson(
    await readUserFile(file, 4 * MAX_PAGE_BYTES, "export's summary"),
    summarySchema,
    file,
  );
  if (!auditorKeysOf(identity).some((key) => isSignedBy(key, statementOf(identity, claimed), signature))) {
    throw new SafeAuditError('untrusted', `${file} was edited, or is another identity's.`);
  }
  const folder = await workspace.openStore({ location });
  const evidence = withPrefix(folder, EVIDENCE_PREFIX);
  const used = new Set<string>();
  const books = new Books({ name: claimed.dataset, identity, store: watched(evidence, used) });
  const incomplete = new SafeAuditError(
    'untrusted',
    `The evidence in ${location} does not give its summary, so part of it was removed or replaced.`,
  );
  if (!(await books.heads()).catalog) throw incomplete;
  const { summary, result } = await summarise(books, {
    untilMs: Date.parse(claimed.exportedAt),
    maxGapMs: claimed.maxGapMs,
    check,
  });
  if (canonicalJson(summary) !== canonicalJson(claimed)) throw incomplete;

  // A reader would take a planted receipt for a checked one. File managers' own files are no such risk.
  for await (const { key } of evidence.list()) {
    if (used.has(key) || FILE_MANAGERS_OWN.test(key)) continue;
    throw new SafeAuditError('untrusted', `${join(evidence.location, key)} was added after the export.`);
  }
  const enclosed = await ifFound(folder.get(IDENTITY_FILE, MAX_IDENTITY_BYTES));
  if (!enclosed || fingerprintOf(decodeIdentity(enclosed, join(location, IDENTITY_FILE))) !== fingerprintOf(identity))
    throw edited(IDENTITY_FILE);
  const hash = createHash('sha256');
  if (await ifFound(folder.stat(OBJECTS_FILE))) await pipeline(createReadStream(join(location, OBJECTS_FILE)), hash);
  if (hash.digest('hex') !== summary.objectsHash) throw edited(OBJECTS_FILE);
  return result;
}
