/**
 * Everything that the engine can ask of a thread. Arguments and results are plain data, and a task leaves nothing
 * behind that a later one needs, so any thread will do. The engine checks arguments first, and tasks report bad bytes
 * by returning nothing, because an error loses its type between threads.
 */
import { hash } from 'node:crypto';
import { fromHex } from '../base/bytes';
import type { LoadedRange, ProofOutcome, Scheme } from './blocks';
import { openingPoint, weightsOf } from './challenge';
import { erasureTasks } from './erasure/tasks';
import { ibbeTasks } from './ibbe/tasks';
import { blockIdsOf, blocksOf } from './layout';
import { startMcl } from './mcl';
import { nttTasks } from './ntt/tasks';
import { addWeighted, open, type Opening } from './polynomial';
import { commit, computePowers } from './powers';
import {
  derivePrivateKey,
  encodePrivateProof,
  judgePrivately,
  makePrivateRecords,
  sumPrivateTags,
} from './private-scheme';
import { decodePublicKey, deriveSecretKey, encodePublicKey } from './public-keys';
import { blind, decodeProof, drawNonces, joinShares, judge, type Statement } from './public-proof';
import { makeRecords, sumPoints, sumTags } from './public-tags';
import { verifySignature } from './signing';

interface Chunk {
  readonly data: Uint8Array;
  readonly ranges: readonly LoadedRange[];
  readonly blockBytes: number;
}

/** A statement whose key has passed `isPublicKey`. */
export interface EncodedStatement extends Omit<Statement, 'key'> {
  readonly publicKey: string;
}

function decodeStatement({ publicKey, ...rest }: EncodedStatement): Statement {
  return { key: decodePublicKey(publicKey)!, ...rest };
}

const tasks = {
  ...erasureTasks,
  ...ibbeTasks,
  ...nttTasks,

  publicKey: (secret: Uint8Array): string => encodePublicKey(deriveSecretKey(secret)),

  isPublicKey: (publicKey: string): boolean => decodePublicKey(publicKey) !== undefined,

  verifySignatures: (publicKey: string, signed: readonly (readonly [text: string, signature: string])[]): boolean[] =>
    signed.map(([text, signature]) => verifySignature(publicKey, Buffer.from(text), signature)),

  makePowers: (secret: Uint8Array, first: number, count: number, scheme: Scheme): Uint8Array =>
    computePowers((scheme === 'public' ? deriveSecretKey : derivePrivateKey)(secret).alpha, first, count),

  tagBlocks: (secret: Uint8Array, { data, ranges, blockBytes }: Chunk): Uint8Array =>
    makeRecords(deriveSecretKey(secret), blockIdsOf(ranges), blocksOf(data, ranges, blockBytes)),

  tagPrivately: (secret: Uint8Array, { data, ranges, blockBytes }: Chunk): Uint8Array =>
    makePrivateRecords(derivePrivateKey(secret), blockIdsOf(ranges), blocksOf(data, ranges, blockBytes)),

  hashBlocks: ({ data, ranges, blockBytes }: Chunk): Uint8Array =>
    new Uint8Array(
      Buffer.concat(blocksOf(data, ranges, blockBytes).map(({ bytes }) => hash('sha256', bytes, 'buffer'))),
    ),

  addBlocks: (sum: Uint8Array, seed: string, { data, ranges, blockBytes }: Chunk): void =>
    addWeighted(sum, blocksOf(data, ranges, blockBytes), weightsOf(seed, blockIdsOf(ranges))),

  open: (sums: readonly Uint8Array[], coefficientCount: number, seed: string): Opening =>
    open(sums, coefficientCount, openingPoint(seed)),

  sumTags,
  sumPrivateTags,
  sumPoints,
  commit,

  prove(encoded: EncodedStatement, sigmaShares: Uint8Array[], psiShares: Uint8Array[], y: bigint): string {
    const statement = decodeStatement(encoded);
    const witness = { sigma: joinShares(sigmaShares), psi: joinShares(psiShares), y };
    return blind(statement, witness, drawNonces(statement, witness));
  },

  provePrivately: (sigmaShares: Uint8Array[], psiShares: Uint8Array[], y: bigint): string =>
    encodePrivateProof(sigmaShares, y, joinShares(psiShares)),

  /** The proof has a private proof's length. */
  judgePrivately: (secret: Uint8Array, seed: string, blockIds: Uint8Array, proof: string): ProofOutcome =>
    judgePrivately(derivePrivateKey(secret), seed, blockIds, fromHex(proof)),

  isProof: (proof: string): boolean => decodeProof(fromHex(proof)) !== undefined,

  /** The proof has passed `isProof`. */
  judge: (encoded: EncodedStatement, chiShares: Uint8Array[], proof: string): ProofOutcome =>
    judge(decodeStatement(encoded), joinShares(chiShares), decodeProof(fromHex(proof))!),
};

export type Tasks = typeof tasks;

export interface Task {
  readonly name: keyof Tasks;
  readonly args: readonly unknown[];
}

export async function runTask({ name, args }: Task): Promise<unknown> {
  await startMcl();
  return (tasks[name] as (...args: readonly unknown[]) => unknown)(...args);
}
