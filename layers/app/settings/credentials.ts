/** Keys for a store, and tokens for a prover, fetched from where the configuration says that they are. */
import { z } from 'zod';
import { SafeAuditError } from '../../base/errors';
import type { Address } from '../../catalog/catalog';
import type { StoreAddress } from '../../storage/open';
import type { DatasetConfig } from './config';

const keysSchema = z.object({ accessKeyId: z.string().min(1), secretAccessKey: z.string().min(1) });

type Credentials = NonNullable<StoreAddress['credentials']>;

/** Stores that are given the same function share a client, and so its connections. */
const providers = new Map<string, Credentials>();

async function secretText(name: string, region: string | undefined): Promise<string> {
  return (await import('../../cloud/aws/secrets')).rememberedSecret(name, region);
}

/** No message quotes the text. */
function keysIn(text: string, name: string): z.output<typeof keysSchema> {
  try {
    return keysSchema.parse(JSON.parse(text));
  } catch {
    throw new SafeAuditError('usage', `The secret "${name}" must be JSON with "accessKeyId" and "secretAccessKey".`);
  }
}

/** `region` is that of Secrets Manager. */
export function withCredentials(address: Address, region: string | undefined): StoreAddress {
  const { profile, credentialsSecret: secret } = address;
  if (profile === undefined && secret === undefined) return address;
  const key = JSON.stringify([profile, secret, region]);
  if (!providers.has(key)) {
    providers.set(key, async () => {
      if (secret !== undefined) return keysIn(await secretText(secret, region), secret);
      return (await import('@aws-sdk/credential-provider-ini')).fromIni({ profile })();
    });
  }
  return { ...address, credentials: providers.get(key) };
}

/** Undefined where the prover needs none, or takes $SAFEAUDIT_TOKEN. */
export async function proverTokenOf(
  dataset: DatasetConfig | undefined,
  region: string | undefined,
): Promise<(() => Promise<string>) | undefined> {
  const { prover, tokenSecret, federation } = dataset ?? {};
  if (tokenSecret !== undefined) return () => secretText(tokenSecret, region);
  return federation && prover
    ? (await import('../../cloud/federation')).federatedToken(federation, prover, region)
    : undefined;
}
