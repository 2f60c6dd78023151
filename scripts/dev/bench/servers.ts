/** Object stores on loopback, and copies of folders in them. */
import assert from 'node:assert/strict';
import { basename, dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { randomHex } from '../../../layers/base/bytes';
import { cloudOf } from '../../../layers/storage/location';
import { type Emulator, freePort, launch } from '../emulators/loopback';
import { condaProgram } from '../emulators/tools';
import { type Remote, type Timed, timed } from './commands';
import { type Files, NODE_MODULES } from './files';
import { type Link, through } from './proxy';

export async function startMinio(scratch: string): Promise<Emulator> {
  const program = await condaProgram('minio-server=2025.01.20', 'minio');
  const address = `127.0.0.1:${await freePort()}`;
  const endpoint = `http://${address}`;
  const [user, password] = ['bench', randomHex(16)];
  const stop = await launch(
    'MinIO',
    `${endpoint}/minio/health/ready`,
    { MINIO_ROOT_USER: user, MINIO_ROOT_PASSWORD: password, MINIO_BROWSER: 'off', MINIO_UPDATE: 'off' },
    [program, 'server', '--quiet', '--address', address, '--certs-dir', join(scratch, 'certs'), join(scratch, 'minio')],
  );
  const variables = { AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: user, AWS_SECRET_ACCESS_KEY: password };
  return { endpoint, variables, stop };
}

async function bareSdk(action: 'upload' | 'download', { folder }: Files, remote: Remote): Promise<Timed> {
  // Compiled first, so that its start is timed on the same terms as the command's.
  const outfile = join(dirname(folder), 'bare-sdk.js');
  buildSync({
    entryPoints: [join(__dirname, 'bare-sdk.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    packages: 'external',
    supported: { 'dynamic-import': false },
  });
  const args = [outfile, action, cloudOf(remote.location), basename(remote.location), folder];
  return timed(process.execPath, args, dirname(folder), { ...remote.variables, NODE_PATH: NODE_MODULES });
}

/** `root` is a location without its bucket's name, such as `s3://`. */
export async function upload(files: Files, { variables }: Emulator, root: string): Promise<Remote> {
  const remote = { location: root + basename(files.folder), variables };
  await bareSdk('upload', files, remote);
  return remote;
}

export async function download(files: Files, remote: Remote): Promise<Timed> {
  const result = await bareSdk('download', files, remote);
  assert.equal(Number(result.stdout), files.totalBytes);
  return result;
}

/** Lends the same copy, as reached over a link. */
export function overLink<T extends object>(
  server: Emulator,
  { location, variables }: Remote,
  link: Link,
  use: (remote: Remote) => Promise<T>,
): Promise<T & { trafficBytes: number }> {
  const upstream = new URL(server.endpoint);
  return through(upstream, link, (origin) => {
    const moved = Object.entries(variables).map(
      ([name, value]) => [name, value.replace(upstream.origin, origin)] as const,
    );
    return use({ location, variables: Object.fromEntries(moved) });
  });
}
