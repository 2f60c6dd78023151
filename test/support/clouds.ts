/** Call one of these at the top of a suite or a `describe`. The emulator runs only if one of its tests is selected. */
import { BlobServiceClient, type ContainerClient } from '@azure/storage-blob';
import { type Bucket, Storage } from '@google-cloud/storage';
import { randomHex } from '../../layers/base/bytes';
import { AZURE_ACCOUNT, startAzurite, startFakeGcs } from '../../scripts/dev/emulators/clouds';
import type { Emulator } from '../../scripts/dev/emulators/loopback';

/** The first run compiles fake-gcs-server. */
const INSTALL_TIMEOUT_MS = 15 * 60_000;

/** While it runs, this suite's `process.env` points at it. */
function useEmulator(start: () => Promise<Emulator>): () => Emulator {
  let emulator: Emulator | undefined;
  beforeAll(async () => {
    emulator = await start();
    Object.assign(process.env, emulator.variables);
  }, INSTALL_TIMEOUT_MS);
  afterAll(() => emulator?.stop());
  return () => emulator!;
}

export function useFakeGcs() {
  const emulator = useEmulator(startFakeGcs);
  async function createBucket({ versioned = false } = {}): Promise<{ location: string; bucket: Bucket }> {
    // The SDK takes the variable for the whole base URL, and prefers it to `apiEndpoint`.
    const storage = new Storage({ apiEndpoint: emulator().endpoint, projectId: 'test' });
    storage.baseUrl = `${emulator().endpoint}/storage/v1`;
    const [bucket] = await storage.createBucket(`test-${randomHex(8)}`, { versioning: { enabled: versioned } });
    return { location: `gs://${bucket.name}`, bucket };
  }
  return { emulator, createBucket };
}

export function useAzurite() {
  const emulator = useEmulator(startAzurite);
  async function createContainer(): Promise<{ location: string; container: ContainerClient }> {
    const service = BlobServiceClient.fromConnectionString(emulator().variables.AZURE_STORAGE_CONNECTION_STRING!);
    const { containerClient: container } = await service.createContainer(`test-${randomHex(8)}`);
    return { location: `az://${AZURE_ACCOUNT}/${container.containerName}`, container };
  }
  return { emulator, createContainer };
}
