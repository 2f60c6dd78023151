/** Names, durations, shares and sizes as people type them, in the configuration and on the command line alike. */
import parseDuration from 'parse-duration';
import { z } from 'zod';
import { KiB, MiB } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { blockBytesSchema } from '../../catalog/catalog';

/** Accepts text or a number, and gives the message for whatever `parse` does not. */
function typed(parse: (text: string) => number | undefined, expected: string): z.ZodType<number, string | number> {
  return z.union([z.string(), z.number()], `expected ${expected}`).transform((value, context) => {
    const parsed = parse(String(value).trim());
    if (parsed === undefined) context.addIssue({ code: 'custom', message: `"${value}" is not ${expected}` });
    return parsed ?? z.NEVER;
  });
}

export const nameSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.-]{0,62}$/,
    'a name has up to 63 letters, digits, dots, hyphens and underscores, and starts with a letter or digit',
  );

export const durationSchema = typed((text) => {
  // A bare number has no unit, and "m" could be minutes or months.
  const ms = /^\d+(\.\d+)? ?(?!m$)[a-z]+$/i.test(text) ? parseDuration(text) : null;
  return ms && ms >= 1 && Number.isSafeInteger(Math.round(ms)) ? Math.round(ms) : undefined;
}, 'a duration such as 30s, 15min, 12h, 90d or 6mo');

export const shareSchema = typed((text) => {
  const [, digits, percent] = /^(\d*\.?\d+(?:e-\d+)?) ?(%?)$/.exec(text) ?? [];
  const share = Number(digits) / (percent ? 100 : 1);
  return share > 0 && share < 1 ? share : undefined;
}, 'a share between 0 and 100%, such as 99% or 0.99');

export const blockSizeSchema = typed((text) => {
  const [, digits, unit = ''] = /^(\d+) ?(?:([km])(?:i?b)?)?$/.exec(text.toLowerCase()) ?? [];
  return blockBytesSchema.safeParse(Number(digits) * ({ k: KiB, m: MiB }[unit] ?? 1)).data;
}, 'a power of two from 4KiB to 1MiB');

export const webUrlSchema = z
  .url({ protocol: /^https?$/, error: 'expected a URL that starts with https:// or http://', abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, 'a URL here must hold no credentials');

/** Reads what a user gave, or throws `usage` with every mistake and the field it is in. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown, source: string, error?: z.core.$ZodErrorMap): T {
  const parsed = schema.safeParse(input, { error });
  if (parsed.success) return parsed.data;
  const mistakes = parsed.error.issues.slice(0, 10).map((issue) => {
    const message = issue.code === 'invalid_key' ? issue.issues[0]!.message : issue.message;
    return issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ${message}` : message;
  });
  throw new SafeAuditError('usage', `${source}: ${mistakes.join('; ')}`);
}

export function choice<const Values extends readonly [string, ...string[]]>(
  ...values: Values
): z.ZodType<Values[number], string> {
  return z
    .string()
    .toLowerCase()
    .pipe(z.enum(values, `expected ${values.join(' or ')}`));
}

export const sweepSchema = z.union(
  [choice('off').transform(() => null), durationSchema],
  'expected a duration such as 90d, or off',
);

/** A TB is 10^12 bytes, and a TiB 2^40. */
export const sizeSchema = typed((text) => {
  const [, digits, prefix = '', binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgtpe])(i?)b|b)?$/.exec(text.toLowerCase()) ?? [];
  const bytes = Math.round(
    Number(digits) * (binary ? 1024 : 1000) ** (prefix === '' ? 0 : 'kmgtpe'.indexOf(prefix) + 1),
  );
  return bytes > 0 ? bytes : undefined;
}, 'a size such as 500GB or 10TiB');

export const typedCountSchema = typed((text) => {
  const count = /^(\d+(e\d+)?|\d{1,3}([,_]\d{3})+)$/i.test(text) ? Number(text.replace(/[,_]/g, '')) : 0;
  return count > 0 && Number.isSafeInteger(count) ? count : undefined;
}, 'a whole number above 0');
