/** What the handlers share: logs, traces, their settings, and the workspace that those describe. */
import { Logger } from '@aws-lambda-powertools/logger';
import { getParameter, getParameters } from '@aws-lambda-powertools/parameters/ssm';
import { Tracer } from '@aws-lambda-powertools/tracer';
import type { Context } from 'aws-lambda';
import { inFunction } from '../../layers/app/deployed/costs/billing';
import { type Config, parseConfig } from '../../layers/app/settings/config';
import { createWorkspace, type Workspace } from '../../layers/app/workspace';
import { BlockReader } from '../../layers/audit/block-reader';
import { SafeAuditError } from '../../layers/base/errors';
import { errorNameOf } from '../../layers/cloud/aws/client';
import { Engine } from '../../layers/crypto/engine';

/** How long a function may go on using a dataset's settings after a deployment has changed them. */
const SETTINGS_MAX_AGE_SECONDS = 5;
const READING = { transform: 'json', maxAge: SETTINGS_MAX_AGE_SECONDS } as const;

export const logger = new Logger();
// A shard makes thousands of requests, and tracing each would cost more than making it.
const tracer = new Tracer({ captureHTTPsRequests: false });

// A function has about one core, so threads would only add memory.
const engine = new Engine({ threads: 0 });
const reader = new BlockReader(engine.concurrency);

export function setting(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new SafeAuditError('usage', `The function has no ${name} in its environment. Deploy it again.`);
}

async function datasetParameters(only: string | undefined): Promise<Record<string, unknown>> {
  const path = setting('SAFEAUDIT_PARAMETERS');
  if (only === undefined) return (await getParameters(path, { ...READING, throwOnTransformError: true })) ?? {};
  try {
    return { [only]: await getParameter(`${path}/${only}`, READING) };
  } catch (error) {
    if (errorNameOf((error as Error).cause) !== 'ParameterNotFound') throw error;
    throw new SafeAuditError(
      'usage',
      `"${only}" is not a dataset of this function. Add it to safeaudit.yaml, and deploy again.`,
    );
  }
}

/** `prices` and `reports`. A prover has neither. */
async function sharedSettings(): Promise<object | undefined> {
  const name = process.env.SAFEAUDIT_SETTINGS;
  const settings: unknown = name ? await getParameter(name, READING) : undefined;
  return settings as object | undefined;
}

/** With one dataset's settings or, for undefined, with all. */
export async function workspaceFor(
  dataset: string | undefined,
  overrides: Partial<Workspace> = {},
): Promise<Workspace> {
  const [datasets, settings] = await Promise.all([datasetParameters(dataset), sharedSettings()]);
  return workspaceWith(parseConfig({ ...settings, datasets }, setting('SAFEAUDIT_PARAMETERS')), overrides);
}

export function workspaceWith(config: Config, overrides: Partial<Workspace> = {}): Workspace {
  const memoryMb = Number(setting('AWS_LAMBDA_FUNCTION_MEMORY_SIZE'));
  const keyManagers = Number(process.env.SAFEAUDIT_KEY_MANAGERS ?? 0);
  const billed = inFunction(setting('SAFEAUDIT_NAME'), setting('AWS_REGION'), memoryMb, keyManagers);
  return createWorkspace(config, { home: setting('SAFEAUDIT_HOME') }, { engine, reader, ...billed, ...overrides });
}

/** Wraps a handler in a trace, and gives it the time at which Lambda will end it. */
export function observed<Result>(
  handle: (event: unknown, deadlineMs: number, context: Context) => Promise<Result>,
): (event: unknown, context: Context) => Promise<Result> {
  return async (event, context) => {
    logger.resetKeys();
    logger.addContext(context);
    const parent = tracer.isTracingEnabled() ? tracer.getSegment() : undefined;
    const segment = parent?.addNewSubsegment('## handler');
    if (segment) tracer.setSegment(segment);
    tracer.annotateColdStart();
    try {
      return await handle(event, Date.now() + context.getRemainingTimeInMillis(), context);
    } catch (error) {
      logger.error('The call failed', error as Error);
      tracer.addErrorAsMetadata(error as Error);
      throw error;
    } finally {
      segment?.close();
      if (parent) tracer.setSegment(parent);
    }
  };
}

/** Marks this call's logs and trace with what it is working on. */
export function label(labels: { dataset: string; runId?: string; action: string }): void {
  const { dataset, runId, action } = labels;
  logger.appendKeys({ dataset, runId, action });
  tracer.putAnnotation('dataset', dataset);
  tracer.putAnnotation('action', action);
}
