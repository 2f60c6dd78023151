/** `npm run demo:aws`: deploys the starter stack to LocalStack, seals some files, damages two, and shows the alert. */
import { readdirSync, readFileSync } from 'node:fs';
import { DeleteObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { DEFAULT_NAME } from '../../layers/app/deployed/description/deployment';
import { Names } from '../../layers/app/deployed/description/names';
import { messageOf } from '../../layers/base/errors';
import { arnOf } from '../../layers/cloud/aws/arn';
import { splitBucketLocation } from '../../layers/storage/location';
import { isolateThisProcess } from './emulators/environment';
import { startLocalStack } from './emulators/localstack';
import { EMULATED_PLACE, Project } from './emulators/project';

const FILES = 'layers/crypto';

async function show(project: Project): Promise<void> {
  async function safeaudit(expectedCode: number, ...args: string[]): Promise<void> {
    console.log(`\n$ safeaudit ${args.join(' ')}`);
    const { code, stdout, stderr } = await project.safeaudit(...args);
    console.log(stdout.trimEnd());
    if (code !== expectedCode) throw new Error(`It exited with ${code}, not ${expectedCode}. ${stderr}`);
  }
  async function cdk(...args: string[]): Promise<void> {
    console.log(`\n$ cdk ${args.join(' ')}`);
    const { stderr } = await project.cdk(...args);
    for (const [line] of stderr.matchAll(/✅.*/g)) console.log(line);
  }

  await safeaudit(0, 'key', 'push');
  await cdk('bootstrap');
  await cdk('deploy', '--all', '--require-approval', 'never');
  const names = new Names(DEFAULT_NAME);
  const alerts = await project.subscribe(arnOf(EMULATED_PLACE, 'sns', names.alertTopic));

  const s3 = new S3Client({ ...project.connection, forcePathStyle: true });
  const { bucket: Bucket } = splitBucketLocation(names.bucket('data', EMULATED_PLACE));
  const keys = readdirSync(FILES).filter((name) => name.endsWith('.ts'));
  console.log(`\nUploading ${keys.length} files to s3://${Bucket}, which seals them as they arrive`);
  for (const Key of keys) await s3.send(new PutObjectCommand({ Bucket, Key, Body: readFileSync(`${FILES}/${Key}`) }));
  await safeaudit(0, 'seal', 'data', '--remote');
  await safeaudit(0, 'audit', '--remote');

  const [overwritten, deleted] = keys;
  console.log(`\nChanging one bit of ${overwritten}, and deleting ${deleted}`);
  const Body = readFileSync(`${FILES}/${overwritten}`).map((byte, index) => (index === 0 ? byte ^ 1 : byte));
  await s3.send(new PutObjectCommand({ Bucket, Key: overwritten, Body }));
  await s3.send(new DeleteObjectCommand({ Bucket, Key: deleted }));
  await safeaudit(1, 'audit', '--remote');
  for (const { Subject, Message } of await alerts()) console.log(`\nThe alert:\n\nSubject: ${Subject}\n\n${Message}`);
}

async function main(): Promise<void> {
  console.log('Starting LocalStack. Nothing here reaches a real AWS account.');
  const localStack = await startLocalStack();
  isolateThisProcess(localStack.endpoint);
  const project = new Project(localStack.endpoint);
  try {
    await show(project);
  } finally {
    project.remove();
    await localStack.stop();
  }
}

main().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
