/** Seals with the owner's secret. It serves the state machine and the queue of new objects. */
import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import { parse } from '@aws-lambda-powertools/parser';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import pLimit from 'p-limit';
import { z } from 'zod';
import { AnnouncedSealer, datasetsHolding } from '../../layers/app/deployed/runs/seal-events';
import { advanceSeal, FUNCTION_SEAL_LIMITS, stepSeal } from '../../layers/app/deployed/runs/seal-run';
import { stateSchema, stepEventSchema } from '../../layers/app/deployed/runs/state';
import type { SealReport } from '../../layers/app/seal';
import type { Workspace } from '../../layers/app/workspace';
import { SafeAuditError } from '../../layers/base/errors';
import { groupBy } from '../../layers/base/lists';
import { label, logger, observed, workspaceFor } from './runtime';
import { keyringOf } from './secret';

const eventSchema = z.union([
  stepEventSchema,
  z.object({ action: z.literal('advance'), state: stateSchema }),
  z.object({
    action: z.undefined().optional(),
    Records: z.array(z.looseObject({ messageId: z.string(), body: z.string() })),
  }),
]);

// Powertools' own schema for these events refuses an uploader with an IPv6 address.
const createdSchema = z.object({
  detail: z.object({ bucket: z.object({ name: z.string() }), object: z.object({ key: z.string() }) }),
});

const announcedSealer = new AnnouncedSealer();

function open(dataset: string | undefined): Promise<Workspace> {
  return workspaceFor(dataset, { keyring: keyringOf('owner'), sealLimits: FUNCTION_SEAL_LIMITS });
}

/** Throws for a message that is not an S3 event. */
function objectsIn(workspace: Workspace, { body }: SQSRecord): { dataset: string; key: string }[] {
  const { bucket, object } = parse(JSON.parse(body), undefined, createdSchema).detail;
  return datasetsHolding(workspace, bucket.name, object.key);
}

/** One commit for each dataset, however many messages name it. A message fails only for its own object. */
async function sealBatch(event: SQSEvent, context: Context): Promise<SQSBatchResponse> {
  const workspace = await open(undefined);
  const announced = event.Records.flatMap((record) => {
    try {
      return objectsIn(workspace, record);
    } catch {
      // It fails again below, on its own.
      return [];
    }
  });
  const oneAtATime = pLimit(1);
  const reports = new Map<string, Promise<SealReport | undefined>>();
  for (const [dataset, objects] of groupBy(announced, (object) => object.dataset)) {
    const report = oneAtATime(() =>
      announcedSealer.seal(
        workspace,
        dataset,
        objects.map(({ key }) => key),
      ),
    );
    report.then(
      (done) => {
        const facts = { dataset, announced: objects.length, sealed: done?.sealed, failedCount: done?.failedCount };
        if (done) logger.info('Sealed announced objects', facts);
        else logger.warn('The budget is spent, so announced objects wait for a scheduled run', facts);
      },
      (error: Error) => logger.error('Could not seal announced objects', { dataset, error }),
    );
    reports.set(dataset, report);
  }
  const settle = async (record: SQSRecord): Promise<void> => {
    for (const { dataset, key } of objectsIn(workspace, record)) {
      const failure = (await reports.get(dataset))?.failed.find(
        (each) => each.key === key && each.reason === 'unreadable',
      );
      if (failure) throw new SafeAuditError('unavailable', failure.detail ?? failure.reason);
    }
  };
  return processPartialResponse(event, settle, new BatchProcessor(EventType.SQS), {
    context,
    throwOnFullBatchFailure: false,
  });
}

export const handler = observed(async (raw, deadlineMs, context) => {
  const event = parse(raw, undefined, eventSchema);
  if ('Records' in event) return sealBatch(raw as SQSEvent, context);
  const run = event.action === 'step' ? event : event.state;
  label({ ...run, action: event.action });
  const workspace = await open(run.dataset);
  return event.action === 'step'
    ? stepSeal(workspace, event, deadlineMs)
    : advanceSeal(workspace, event.state, deadlineMs);
});
