/** What the suites that deploy to an emulator share. */
import { setTimeout as sleep } from 'node:timers/promises';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import {
  CreateBucketCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import type { Names } from '../../../layers/app/deployed/description/names';
import { monthOf } from '../../../layers/cost/usage-log';
import { startOf } from '../../../layers/report/calendar';
import { splitBucketLocation } from '../../../layers/storage/location';
import { EMULATED_PLACE, type Project } from '../../../scripts/dev/emulators/project';

export const DEPLOY_TIMEOUT_MS = 600_000;

/** Repeats `check` until it stops throwing. */
export async function eventually<T>(check: () => Promise<T>, timeoutMs = 150_000): Promise<T> {
  for (const deadlineMs = Date.now() + timeoutMs; ; await sleep(1000)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadlineMs) throw error;
    }
  }
}

/** The command's JSON, with its exit code as `exit`. */
export async function ask(project: Project, ...args: string[]) {
  const { code, stdout, stderr } = await project.safeaudit(...args, '--json');
  if (stdout === '') throw new Error(`safeaudit ${args.join(' ')} printed nothing. ${stderr}`);
  const printed = JSON.parse(stdout);
  return Array.isArray(printed) ? { exit: code, items: printed } : { exit: code, ...printed };
}

export function bucketOf(project: Project, Bucket: string) {
  const s3 = new S3Client({ ...project.connection, forcePathStyle: true });
  return {
    s3,
    create: () => s3.send(new CreateBucketCommand({ Bucket })),
    put: (Key: string, Body: Uint8Array | string) => s3.send(new PutObjectCommand({ Bucket, Key, Body })),
    text: async (Key: string) => (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body!.transformToString(),
    delete: (Key: string) => s3.send(new DeleteObjectCommand({ Bucket, Key })),
  };
}

/** The bucket that a stack makes for a home. */
export function homeOf(project: Project, names: Names) {
  return bucketOf(project, splitBucketLocation(names.bucket('home', EMULATED_PLACE)).bucket);
}

/** Calls the auditor as one of its rules would, without waiting for the rule's time to come. */
export async function fire(project: Project, names: Names, rule: string, atMs = Date.now()): Promise<void> {
  const event = { 'detail-type': 'Scheduled Event', resources: [`rule/${rule}`], time: new Date(atMs) };
  const { FunctionError, Payload } = await new LambdaClient(project.connection).send(
    new InvokeCommand({ FunctionName: names.auditor, Payload: JSON.stringify(event) }),
  );
  if (FunctionError) throw new Error(Payload!.transformToString());
}

/** Has the deployment report on this month, as it will on the first of the next. */
export async function monthlyReport(
  project: Project,
  names: Names,
  home = splitBucketLocation(names.bucket('home', EMULATED_PLACE)),
) {
  const month = monthOf(Date.now());
  await fire(project, names, names.reportRule, startOf(month, 1));
  return {
    month,
    report: JSON.parse(
      await bucketOf(project, home.bucket).text(`${home.prefix}reports/${month}/safeaudit-${month}.json`),
    ),
  };
}
