/** A real group with one document, in a simulated world. Each person has a key file and a memory of their own. */
import { join } from 'node:path';
import { openSession } from '../../layers/app/document/session';
import { Home } from '../../layers/app/home';
import { SafeAudit } from '../../layers/app/safeaudit';
import { numberedKey } from '../../layers/chain/numbering';
import type { History } from '../../layers/document/history';
import type { Faults } from '../simulation/link';
import type { Random } from '../simulation/random';
import { World } from '../simulation/world';
import { temporaryFolder } from '../storage/helpers';

/** The world's configured dataset, "data". */
export const DOC = 's3://data';
const ALPHABET = [...'abcde \n\r\ufeffé中😀𐀀\u0301'];

export function textOf(random: Random, chars: number): string {
  return Array.from(random.bytes(chars), (byte) => ALPHABET[byte % ALPHABET.length]).join('');
}

/** The plain string that everything is held against. */
export function spliced(text: string, ...splices: { at: number; deleteCount: number; insert: string }[]): string {
  let chars = [...text];
  for (const { at, deleteCount, insert } of splices)
    chars = chars.slice(0, at).concat([...insert], chars.slice(at + deleteCount));
  return chars.join('');
}

export function headKey(sequence: number): string {
  return `heads/${numberedKey(sequence)}`;
}

export class Team {
  private readonly keys = temporaryFolder();
  readonly owner: SafeAudit;

  private constructor(readonly world: World) {
    // A document tells its group where it is, and datasets are found by their location.
    for (const name of ['data', 'other', 'group']) Object.assign(world.bucket(name), { location: `s3://${name}` });
    this.owner = new SafeAudit(world.observer());
  }

  static async with(text: string, world = new World(1)): Promise<Team> {
    const team = new Team(world);
    await team.owner.groups.create('team', 's3://group', { partitionSize: 4 });
    await team.join('ann', 'bob', 'eve');
    await team.owner.documents.create(DOC, { group: 'team', text });
    return team;
  }

  get bucket() {
    return this.world.bucket('data');
  }

  async join(...ids: string[]): Promise<void> {
    await this.owner.groups.add('team', ids);
    for (const id of ids) await this.owner.groups.issue('team', id, this.keyOf(id));
  }

  keyOf(id: string): string {
    return join(this.keys, `${id}.key`);
  }

  /** With `faults`, a process whose requests are delayed and traced. `device` names the memory. */
  member(id: string, { faults, device = id }: { faults?: Faults; device?: string } = {}) {
    const base = faults ? this.world.process(faults).workspace : this.world.observer();
    const workspace = { ...base, home: new Home(`s3://device-${device}`, base.openStore) };
    const { documents, vaults } = new SafeAudit(workspace);
    const as = this.keyOf(id);
    return {
      documents,
      vaults,
      as,
      cat: async () => (await documents.read(DOC, { as })).content.toString(),
      append: (insert: string) => documents.splice(DOC, { insert }, { as }),
      open: (options = {}) => documents.open(DOC, { as, ...options }),
      history: async (): Promise<History> => (await openSession(workspace, DOC, { as })).history,
    };
  }

  async cat(): Promise<string> {
    return (await this.owner.documents.read(DOC)).content.toString();
  }

  async verdict(): Promise<string> {
    return (await this.owner.audit('data', { full: true })).verdict;
  }
}
