/** Turns the bytes of `safeaudit.yaml` into plain values, and stops at the traps that YAML sets for those who type it. */
import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isScalar,
  LineCounter,
  parseDocument,
  visit,
  YAMLMap,
} from 'yaml';
import { messageOf, SafeAuditError } from '../../base/errors';

type Mistake = (offset: number, problem: string) => Error;

const NEEDS_QUOTES = 'a value that starts with * or ! needs quotes, as in "*.tmp"';
const CHECK_LAYOUT = 'check the indentation here, and that an ordinary space follows each colon';
/** In place of those of the parser's messages that name no remedy. */
const PROBLEMS: Partial<Record<ErrorCode, string>> = {
  BAD_ALIAS: NEEDS_QUOTES,
  BLOCK_AS_IMPLICIT_KEY: CHECK_LAYOUT,
  MULTILINE_IMPLICIT_KEY: CHECK_LAYOUT,
  MULTIPLE_DOCS: 'a second document starts here. Remove the "---"',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
};

function textOf(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (cause) {
    throw new SafeAuditError('usage', `${file} is not in UTF-8. Save it again with that encoding.`, { cause });
  }
}

/** Makes `null` a blank, and refuses what YAML would read as something other than the text that was typed. */
function settleValues(document: Document, mistake: Mistake): void {
  const anchors = new Set<string | undefined>();
  visit(document, {
    Node(_key, node) {
      const isMisread = isAlias(node) ? !anchors.has(node.source) : node.tag?.startsWith('!');
      if (isMisread) throw mistake(node.range![0], NEEDS_QUOTES);
      anchors.add(node.anchor);
    },
    Pair(_key, { key, value }) {
      if (!isScalar(value) || value.type !== 'PLAIN') return;
      if (/^null$/i.test(value.source!)) value.value = '';
      if (value.source === '~' && String(key) !== 'location')
        throw mistake(value.range![0], '~ could mean nothing, or your home folder. Leave it out, or write "~"');
    },
  });
}

/** Otherwise such a dataset would count as absent, and never be audited. */
function keepBlankDatasets(document: Document): void {
  const datasets = document.get('datasets');
  for (const entry of isMap(datasets) ? datasets.items : [])
    if (isScalar(entry.value) && entry.value.value === '') entry.value = new YAMLMap();
}

/**
 * Every value stays text, so that an account number keeps its zeros and a dataset can be called "2027".
 * A field left blank counts as absent.
 */
export function decodeConfigFile(bytes: Uint8Array, file: string): unknown {
  const lineCounter = new LineCounter();
  const mistake: Mistake = (offset, problem) =>
    new SafeAuditError('usage', `${file} is not valid YAML: line ${lineCounter.linePos(offset).line}: ${problem}.`);
  const options = { schema: 'failsafe', merge: true, prettyErrors: false, logLevel: 'error', lineCounter } as const;
  const document = parseDocument(textOf(bytes, file), options);
  const [error] = document.errors;
  if (error) throw mistake(error.pos[0], PROBLEMS[error.code] ?? error.message);
  settleValues(document, mistake);
  keepBlankDatasets(document);
  try {
    return document.toJS({ reviver: (_key, item) => (item === '' ? undefined : item) });
  } catch (cause) {
    throw new SafeAuditError('usage', `${file} is not valid YAML: ${messageOf(cause)}.`, { cause });
  }
}
