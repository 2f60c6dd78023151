/** Runs the deployed definition in this process, and counts what Step Functions limits and the emulators do not. */
import { definitionOf } from '../../layers/app/deployed/description/definition';
import { abortAudit, advanceAudit, beginRun, stepAudit } from '../../layers/app/deployed/runs/audit-run';
import { repairVault } from '../../layers/app/deployed/runs/repair-run';
import { advanceSeal, ROUND_LIMITS, stepSeal } from '../../layers/app/deployed/runs/seal-run';
import { type RunRequest, stateSchema, stepEventSchema } from '../../layers/app/deployed/runs/state';
import type { Workspace } from '../../layers/app/workspace';
import { randomHex } from '../../layers/base/bytes';
import { messageOf } from '../../layers/base/errors';
import { MAX_PAGE_BYTES } from '../../layers/base/limits';

type Json = Record<string, unknown>;
type Handler = (event: Json) => Promise<unknown>;
export type Functions = Record<'sealer' | 'auditor', Handler> & { repairer?: Handler };

/** As much of the States Language as the definition uses. */
interface Machine {
  readonly StartAt: string;
  readonly States: Record<string, State>;
}

interface State {
  readonly Type: 'Task' | 'Map' | 'Choice' | 'Pass' | 'Succeed' | 'Fail';
  readonly Next?: string;
  readonly Resource?: keyof Functions;
  readonly Parameters?: Record<string, string>;
  readonly ResultPath?: null;
  readonly Retry?: { ErrorEquals: string[]; MaxAttempts: number }[];
  readonly Catch?: [{ ResultPath?: string | null; Next: string }];
  readonly Choices?: { Variable: string; StringEquals?: string; BooleanEquals?: boolean; Next: string }[];
  readonly Default?: string;
  readonly CausePath?: string;
  readonly ItemProcessor?: Machine;
}

export interface Execution {
  /** The cause, if it failed. */
  failure?: string;
  /** Of the parent. Each item of a Distributed Map has a history of its own. */
  historyEvents: number;
  largestPayloadBytes: number;
  shards: number;
  /** As billed: each state entered, each retry, and each item of a Map. */
  transitions: number;
}

/** Entering and leaving a state, an attempt at a task (scheduled, started, ended), and a Map's run. */
const EVENTS = { state: 2, attempt: 3, mapRun: 4, execution: 2 };

function valueAt(data: unknown, path: string): unknown {
  const fields = path.split('.').slice(1);
  return fields.reduce((value, field) => (value as Json | undefined)?.[field], data);
}

function definition(): Machine {
  const functions = { sealer: 'sealer', auditor: 'auditor', repairer: 'repairer' };
  return JSON.parse(definitionOf({ ...functions, partition: 'aws', concurrency: 1 })) as Machine;
}

export async function execute({ home }: Workspace, functions: Functions, input: RunRequest): Promise<Execution> {
  const context = { Execution: { Id: `execution:${randomHex(8)}` } };
  const execution: Execution = { historyEvents: EVENTS.execution, largestPayloadBytes: 0, shards: 0, transitions: 0 };
  const carried = (value: unknown): Json => {
    const text = JSON.stringify(value);
    execution.largestPayloadBytes = Math.max(execution.largestPayloadBytes, Buffer.byteLength(text));
    return JSON.parse(text) as Json;
  };

  async function runTask(state: State, data: Json, history: Pick<Execution, 'historyEvents'>): Promise<unknown> {
    const parameters = Object.entries(state.Parameters ?? {}).map(([name, value]): [string, unknown] =>
      name.endsWith('.$')
        ? [name.slice(0, -2), valueAt(value.startsWith('$$') ? context : data, value)]
        : [name, value],
    );
    const { MaxAttempts } = state.Retry!.find(({ ErrorEquals }) => ErrorEquals.includes('States.ALL'))!;
    for (let retries = 0; ; retries++) {
      history.historyEvents += EVENTS.attempt;
      if (retries > 0) execution.transitions++;
      try {
        return await functions[state.Resource!]!(carried(state.Parameters ? Object.fromEntries(parameters) : data));
      } catch (error) {
        if (retries === MaxAttempts) throw error;
      }
    }
  }

  async function runMap(state: State, data: Json): Promise<void> {
    execution.historyEvents += EVENTS.mapRun;
    const key = valueAt(data, '$.manifest.key') as string;
    const manifest = await (await home.store()).get(key.slice(key.indexOf('runs/')), MAX_PAGE_BYTES);
    for (const item of JSON.parse(Buffer.from(manifest).toString()) as Json[]) {
      execution.shards++;
      execution.transitions++;
      await run(state.ItemProcessor!, item, { historyEvents: 0 });
    }
  }

  async function run(
    { StartAt, States }: Machine,
    data: Json,
    history: Pick<Execution, 'historyEvents'>,
  ): Promise<void> {
    for (let next: string | undefined = StartAt; next !== undefined;) {
      const state: State = States[next]!;
      history.historyEvents += EVENTS.state;
      execution.transitions++;
      if (state.Type === 'Fail') throw new Error(valueAt(data, state.CausePath!) as string);
      const chosen = state.Choices?.find(
        (each) => valueAt(data, each.Variable) === (each.StringEquals ?? each.BooleanEquals),
      );
      next = chosen?.Next ?? state.Default ?? state.Next;
      if (state.Type !== 'Task' && state.Type !== 'Map') continue;
      try {
        const result = await (state.Type === 'Task' ? runTask(state, data, history) : runMap(state, data));
        if (state.ResultPath !== null) data = carried(result);
      } catch (error) {
        if (!state.Catch) throw error;
        const [{ ResultPath, Next }] = state.Catch;
        const caught = { Error: 'Error', Cause: JSON.stringify({ errorMessage: messageOf(error) }) };
        if (ResultPath) data = carried({ ...data, [ResultPath.slice(2)]: caught });
        next = Next;
      }
    }
  }

  await run(definition(), carried(input), execution).catch((error: unknown) => (execution.failure = messageOf(error)));
  return execution;
}

/** What the handlers do for the state machine, without Lambda around them. */
export function functionsOf(workspace: Workspace, limits = ROUND_LIMITS): Functions {
  const deadlineMs = (): number => workspace.now() + 900_000;
  return {
    sealer: (event) =>
      event.action === 'step'
        ? stepSeal(workspace, stepEventSchema.parse(event), deadlineMs())
        : advanceSeal(workspace, stateSchema.parse(event.state), deadlineMs(), limits),
    repairer: (event) => repairVault(workspace, stateSchema.parse(event.state), deadlineMs()),
    async auditor(event) {
      if (event.action === 'step') return stepAudit(workspace, stepEventSchema.parse(event), deadlineMs());
      if (event.action === 'begin')
        return beginRun(workspace, event.input as RunRequest, event.execution as string, () => Promise.resolve(false));
      const advance = event.action === 'abort' ? abortAudit : advanceAudit;
      return (await advance(workspace, stateSchema.parse(event.state))).state;
    },
  };
}
