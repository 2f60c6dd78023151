/** Everything stored or sent is JSON. It is size-limited by its reader and validated once, here. */
import { z } from 'zod';
import { messageOf, SafeAuditError } from './errors';

/** The version of every format that this release writes. */
export const FORMAT = 1;

export const formatSchema = z.literal(FORMAT);
export const countSchema = z.int().nonnegative();
export const timeSchema = z.iso.datetime();

export function hexSchema(sizeBytes: number): z.ZodString {
  return z.string().regex(new RegExp(`^[0-9a-f]{${2 * sizeBytes}}$`), `expected ${sizeBytes} bytes in lower-case hex`);
}

export const hashSchema = hexSchema(32);

export function isoTime(ms: number): string {
  return new Date(ms).toISOString();
}

export function encodeJson(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** For files that people may open. */
export function encodeReadableJson(value: unknown): Buffer {
  return Buffer.from(`${JSON.stringify(value, undefined, 2)}\n`);
}

/** `what` names the source in errors, as the subject of a sentence. `remedy` is for bytes that are malformed. */
export function decodeJson<T>(bytes: Uint8Array, schema: z.ZodType<T>, what: string, remedy?: string): T {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw malformed(`${what} is not JSON in UTF-8: ${messageOf(cause)}`, remedy, { cause });
  }
  return validate(value, schema, what, remedy);
}

export function validate<T>(value: unknown, schema: z.ZodType<T>, what: string, remedy?: string): T {
  const format = (value as { format?: unknown } | null)?.format;
  if (typeof format === 'number' && format > FORMAT) {
    throw new SafeAuditError(
      'untrusted',
      `${what} has format ${format}, and this release reads format ${FORMAT}. Upgrade SafeAudit.`,
    );
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const place = issue?.path.length ? ` at ${z.core.toDotPath(issue.path)}` : '';
  throw malformed(`${what} is malformed${place}: ${issue?.message.slice(0, 200)}`, remedy);
}

function malformed(problem: string, remedy: string | undefined, options?: ErrorOptions): SafeAuditError {
  return new SafeAuditError('untrusted', remedy ? `${problem}. ${remedy}` : problem, options);
}
