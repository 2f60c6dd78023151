/** Secrets Manager. */
import { CreateSecretCommand, GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { LRUCache } from 'lru-cache';
import { SafeAuditError } from '../../base/errors';
import { ask, clientConfig } from './client';

/** A function lives for hours, and should notice that a secret was rotated. */
const MAX_AGE_MS = 300_000;
const MAX_REMEMBERED = 1000;

export class Secrets {
  private readonly client: SecretsManagerClient;

  constructor(region: string | undefined) {
    this.client = new SecretsManagerClient(clientConfig(region));
  }

  async get(name: string): Promise<string | undefined> {
    const request = this.client.send(new GetSecretValueCommand({ SecretId: name }));
    return (await ask(`read the secret ${name}`, request, 'ResourceNotFoundException'))?.SecretString;
  }

  /** Never replaces a secret. */
  async create(name: string, text: string, description: string): Promise<void> {
    const request = this.client.send(
      new CreateSecretCommand({ Name: name, SecretString: text, Description: description }),
    );
    await ask(`create the secret ${name}`, request, 'ResourceExistsException');
  }
}

const remembered = new LRUCache<string, string, { name: string; region: string | undefined }>({
  max: MAX_REMEMBERED,
  ttl: MAX_AGE_MS,
  async fetchMethod(_key, _stale, { context: { name, region } }) {
    const text = await new Secrets(region).get(name);
    if (text !== undefined) return text.trim();
    throw new SafeAuditError('usage', `The secret "${name}" does not exist in Secrets Manager. Create it.`);
  },
});

/** For a secret that every request needs. Callers that ask at once share one read, and a failure is not remembered. */
export function rememberedSecret(name: string, region: string | undefined): Promise<string> {
  return remembered.forceFetch(JSON.stringify([name, region]), { context: { name, region } });
}
