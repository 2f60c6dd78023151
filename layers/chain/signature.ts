/** Signatures over JSON values. Each covers a type and a scope, so that none can be moved to another purpose or dataset. */
import { stringify } from 'safe-stable-stringify';
import { hexSchema } from '../base/codec';
import type { Pool } from '../crypto/pool';
import { type Signer, verifySignature } from '../crypto/signing';

export const signingKeySchema = hexSchema(32);
export const signatureSchema = hexSchema(64);

export interface Statement {
  readonly type: string;
  /** A dataset's id or, for what belongs to no one dataset, the identity's fingerprint. */
  readonly scope: string;
  readonly body: object;
}

/** JSON with sorted keys and no spaces, as in RFC 8785. */
export function canonicalJson(value: object): string {
  return stringify(value) ?? '';
}

function textOf({ type, scope, body }: Statement): string {
  return `safeaudit/1/${type}\n${scope}\n${canonicalJson(body)}`;
}

export function sign(signer: Signer, statement: Statement): string {
  return signer.sign(Buffer.from(textOf(statement)));
}

export function isSignedBy(publicKey: string, statement: Statement, signature: string): boolean {
  return verifySignature(publicKey, Buffer.from(textOf(statement)), signature);
}

/** `isSignedBy` for each, on the pool's threads. */
export async function areSignedBy(
  pool: Pool,
  publicKey: string,
  signed: readonly (readonly [Statement, signature: string])[],
): Promise<boolean[]> {
  const shares = pool.split(signed.length).map(({ start, end }) => {
    const texts = signed.slice(start, end).map(([statement, signature]) => [textOf(statement), signature] as const);
    return pool.run('verifySignatures', publicKey, texts);
  });
  return (await Promise.all(shares)).flat();
}
