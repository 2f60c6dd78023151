/** `safeaudit.yaml`. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, SafeAuditError } from '../../base/errors';
import { MAX_CONFIG_BYTES, MAX_VAULT_STORES, MIN_VAULT_STORES } from '../../base/limits';
import { placesOfStore } from '../../catalog/stores';
import { isFunctionArn } from '../../cloud/aws/arn';
import { federationSchema } from '../../cloud/federation-settings';
import { pricesSchema, usdSchema } from '../../cost/prices';
import type { Place } from '../../cost/usage';
import { labelsSchema } from '../../cost/usage-log';
import { cloudOf, resolveLocation } from '../../storage/location';
import { readUserFile } from '../user-files';
import { scheduleSchema } from './schedule';
import {
  blockSizeSchema,
  choice,
  durationSchema,
  sweepSchema,
  nameSchema,
  parseInput,
  shareSchema,
  webUrlSchema,
} from './units';

const DEFAULT_FILE = 'safeaudit.yaml';
const MISNAMED_FILE = 'safeaudit.yml';
const MAX_RECIPIENTS = 50;
/** Each has a function, a role and a policy of its own. */
const MAX_GROUPS = 20;
const SHELL_VARIABLE = /^\$[A-Za-z_]|\$\{\w+\}/;

/** In place of zod's messages, which speak of types. */
const EXPECTED_TYPES: Record<string, string> = {
  array: 'expected a list',
  int: 'expected a whole number',
  number: 'expected a number',
  record: 'expected entries of the form NAME: VALUE, with no hyphen in front',
  string: 'expected one piece of text',
};

function typeMistake(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined;
  return issue.input === undefined ? 'it is missing or blank' : EXPECTED_TYPES[issue.expected];
}

function unknownField(field: string, known: readonly string[]): string {
  const meant = known.find((name) => name.toLowerCase() === field.toLowerCase().replace(/[\s_-]/g, ''));
  return `unknown field "${field}" (${meant ? `write ${meant}` : `known: ${known.join(', ')}`})`;
}

/** An object that names its known fields when it meets anything else. */
function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? unknownField(issue.keys[0]!, known)
        : `expected fields, as in { ${known.slice(0, 3).join(': …, ')}: … }`,
  });
}

/** One item may stand for the list. */
function listOf<T, In>(item: z.ZodType<T, In>): z.ZodType<T[]> {
  return z.preprocess((value, context) => {
    if (typeof value === 'string' && value.includes(', '))
      context.addIssue({ code: 'custom', message: 'write a list in brackets, as in ["a", "b"]' });
    return Array.isArray(value) ? (value as unknown[]) : [value];
  }, z.array(item).max(1000));
}

export const patternsSchema = listOf(
  z
    .string()
    .min(1)
    .max(1000)
    .refine(
      (pattern) => !pattern.startsWith('!'),
      'a pattern cannot start with "!"; list it under exclude or include instead',
    ),
);

const flagSchema = z.union([z.boolean(), z.stringbool()], 'expected true or false');
const accountSchema = z.string().regex(/^\d{12}$/, 'expected an AWS account number of 12 digits');
const awsRegionSchema = z
  .string()
  .toLowerCase()
  .regex(/^[a-z]+(-[a-z]+)+-\d$/, 'expected an AWS region, such as us-east-1');
const secretNameSchema = z.string().regex(/^[\w/+=.@-]{1,500}$/, "expected a secret's name, not its ARN or its value");
/** These become parts of bucket names. */
const shortNameSchema = z
  .string()
  .regex(/^[a-z][a-z0-9-]{0,11}$/, 'use up to 12 lower-case letters, digits and hyphens, starting with a letter');
const kmsKeySchema = z
  .string()
  .regex(/^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key\/[\w-]+$/, "expected a key's ARN; IAM cannot grant by alias");
const proverSchema = z
  .string()
  .refine(
    (text) => isFunctionArn(text) || webUrlSchema.safeParse(text).success,
    "expected a Lambda function's ARN, or a URL without credentials",
  );

// A prefix left blank by mistake must not excuse the loss of every object.
const expiringPrefixSchema = z
  .string('expected a prefix such as logs/, or "*" for every key')
  .min(1)
  .transform((prefix) => (prefix === '*' ? '' : prefix))
  .refine((prefix) => !prefix.endsWith('*'), 'a prefix is not a pattern. Leave out the *');

const emailSchema = z.email('expected an email address');

/** What every service that the stacks use accepts in a tag. */
const TAG_TEXT = /^[\p{L}\p{N} _.:/=+@-]*$/u;
const tagsSchema = labelsSchema.refine(
  (tags) => Object.entries(tags).every(([key, value]) => TAG_TEXT.test(key + value) && !/^(aws|safeaudit):/i.test(key)),
  'a tag takes letters, digits, spaces and _.:/=+@-, and its key cannot start with aws: or safeaudit:',
);

export const placeSchema = z
  .string()
  .toLowerCase()
  .regex(/^(aws|gcp|azure):[a-z0-9-]+$/, 'expected a cloud and a region, such as aws:us-east-1')
  .transform((text): Place => ({ cloud: text.split(':')[0]!, region: text.split(':')[1] }));

const proverFields = {
  prover: proverSchema.optional(),
  tokenSecret: secretNameSchema.optional(),
  federation: federationSchema.optional(),
};

const LOCATION_EXPECTED = 'expected a folder or a bucket';

/** How one place, and its prover, are reached. */
const storeFields = {
  location: z.string(LOCATION_EXPECTED),
  endpoint: webUrlSchema.optional(),
  region: z.string().optional(),
  profile: z.string().optional(),
  credentialsSecret: secretNameSchema.optional(),
  ...proverFields,
  site: z.string().optional(),
  kmsKeys: listOf(kmsKeySchema).optional(),
};
const storeSchema = fields(storeFields);
const STORES_EXPECTED = `expected a list of ${MIN_VAULT_STORES} to ${MAX_VAULT_STORES} stores`;
const storesSchema = z
  .array(
    z.preprocess((store) => (typeof store === 'string' ? { location: store } : store), storeSchema),
    STORES_EXPECTED,
  )
  .min(MIN_VAULT_STORES, STORES_EXPECTED)
  .max(MAX_VAULT_STORES, STORES_EXPECTED);

const typedDatasetSchema = fields({
  ...storeFields,
  location: storeFields.location.optional(),
  kind: choice('vault', 'volume').optional(),
  stores: storesSchema.optional(),
  repair: flagSchema.optional(),
  merger: z.union([flagSchema, proverSchema], "expected true, a Lambda function's ARN, or a URL").optional(),
  tagStore: z.string().optional(),
  /** Says that the tag store is on AWS itself, and not at the data's endpoint. */
  tagRegion: awsRegionSchema.optional(),
  blockSize: blockSizeSchema.optional(),
  scheme: choice('public', 'private').optional(),
  confidence: shareSchema.optional(),
  damage: shareSchema.optional(),
  sweep: sweepSchema.optional(),
  sealWithin: durationSchema.optional(),
  include: patternsSchema.optional(),
  exclude: patternsSchema.optional(),
  expire: listOf(fields({ prefix: expiringPrefixSchema, after: durationSchema })).optional(),
  archiveAfter: durationSchema.optional(),
  onChange: choice('report', 'reseal').optional(),
  schedule: scheduleSchema.optional(),
  create: flagSchema.optional(),
  labels: labelsSchema.optional(),
  budgetUsd: fields({
    perRun: usdSchema.optional(),
    monthly: usdSchema.optional(),
    firstSeal: usdSchema.optional(),
  }).optional(),
  critical: z
    .union([flagSchema, z.array(z.string().min(1)).max(32)], 'expected true, or a list of up to 32 prefixes')
    .optional(),
});

type TypedDataset = z.output<typeof typedDatasetSchema>;

/** A field that this kind of dataset would have to ignore, or one that it lacks, and why. */
function misfitOf(dataset: TypedDataset, kind: TypedDataset['kind']): [field: string, problem: string] | undefined {
  const first = (names: readonly string[], problem: string): [string, string] | undefined => {
    const field = names.find((name) => dataset[name as keyof TypedDataset] !== undefined);
    return field === undefined ? undefined : [field, problem];
  };
  const exemptions = ['include', 'exclude', 'expire', 'archiveAfter', 'onChange', 'sealWithin'];
  const ofManaged =
    kind &&
    (first(exemptions, `a ${kind} is never sealed, and nothing in it is exempt`) ??
      first(['create'], `the stack's buckets keep every version, so a ${kind} could free no space. Make one yourself`));
  const ofMerger = kind === 'volume' ? undefined : first(['merger'], 'only a volume has one. Add "kind: volume"');
  if (kind === 'vault') {
    if (!dataset.stores) return ['stores', STORES_EXPECTED];
    return (
      first(['location'], 'a vault has "stores" in its place') ??
      first(Object.keys(storeFields), 'in a vault, give it to each store that needs it') ??
      first(['tagStore', 'tagRegion'], "each of a vault's stores keeps its own tags") ??
      ofManaged ??
      ofMerger
    );
  }
  if (kind === 'volume' && dataset.scheme === 'private') return ['scheme', 'a volume has the public scheme'];
  const ofVault = first(['stores', 'repair'], 'only a vault has it, with "stores" in place of "location"');
  return ofVault ?? (dataset.location === undefined ? ['location', LOCATION_EXPECTED] : (ofManaged ?? ofMerger));
}

/** A vault's `location` is that of its first store. */
const datasetSchema = typedDatasetSchema.transform((dataset, context): TypedDataset & { location: string } => {
  const { stores, kind = stores && 'vault', location = stores?.[0]!.location } = dataset;
  const misfit = misfitOf(dataset, kind);
  if (misfit) context.addIssue({ code: 'custom', path: [misfit[0]], message: misfit[1] });
  return { ...dataset, ...(kind && { kind }), location: location! };
});

/** It becomes part of a function's name. */
const groupNameSchema = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,31}$/, 'use up to 32 lower-case letters, digits, hyphens and underscores');
const groupSchema = z.preprocess(
  (group) => (typeof group === 'string' ? { location: group } : group),
  fields({
    location: z.string('expected a bucket, such as s3://acme-shared/team'),
    documents: listOf(z.string()).optional(),
    kmsKeys: listOf(kmsKeySchema).optional(),
  }),
);

const siteSchema = fields({
  cloud: choice('aws', 'gcp', 'azure').default('aws'),
  account: accountSchema.optional(),
  region: z.string().toLowerCase().optional(),
  tagStore: z.string().optional(),
  tagStoreExists: flagSchema.optional(),
  tagKey: kmsKeySchema.optional(),
  ...proverFields,
  /** Where the prover that a Terraform module made looks for each dataset. */
  serves: z.record(nameSchema, fields({ location: z.string(), tagStore: z.string() })).optional(),
}).refine(({ cloud, region }) => cloud !== 'aws' || awsRegionSchema.optional().safeParse(region).success, {
  path: ['region'],
  error: 'expected an AWS region, such as us-east-1',
});

const configSchema = fields({
  home: z.string().optional(),
  keys: z.string().optional(),
  aws: fields({
    name: shortNameSchema.optional(),
    account: accountSchema.optional(),
    region: awsRegionSchema.optional(),
    concurrency: z.coerce.number().int().min(1).max(1000).optional(),
    homeExists: flagSchema.optional(),
    homeKey: kmsKeySchema.optional(),
    tags: tagsSchema.optional(),
  }).optional(),
  secrets: fields({ owner: secretNameSchema, auditor: secretNameSchema })
    .refine(({ owner, auditor }) => owner !== auditor, 'the owner and the auditor need separate secrets')
    .optional(),
  sites: z.record(shortNameSchema, siteSchema).optional(),
  alerts: fields({ email: listOf(emailSchema) }).optional(),
  reports: fields({
    to: listOf(emailSchema)
      .refine((to) => to.length <= MAX_RECIPIENTS, `SES sends to ${MAX_RECIPIENTS} at most. Use a mailing list`)
      .optional(),
    from: emailSchema.optional(),
    groupBy: z.string().optional(),
  }).optional(),
  prices: pricesSchema.optional(),
  runsIn: placeSchema.optional(),
  datasets: z.record(nameSchema, datasetSchema).default({}),
  groups: z
    .record(groupNameSchema, groupSchema)
    .refine((groups) => Object.keys(groups).length <= MAX_GROUPS, `a deployment manages ${MAX_GROUPS} at most`)
    .optional(),
});

export type DatasetConfig = z.output<typeof datasetSchema>;
export type StoreConfig = z.output<typeof storeSchema>;

export interface Config extends z.output<typeof configSchema> {
  /** Names the configuration in messages. */
  readonly source: string;
  /** Set if nobody named the file, which was found in the working directory. */
  readonly wasFound?: boolean;
  /** Each dataset's fields as they were typed, which is the form in which a deployment stores them. */
  readonly typed: Readonly<Record<string, object>>;
  readonly typedPrices?: object;
}

export function configMistake({ source }: Pick<Config, 'source'>, field: string, problem: string): SafeAuditError {
  return new SafeAuditError('usage', `${source}: ${field}: ${problem}`);
}

/** A prover that looked in another place would report the loss of every object, or of its tags. */
function requireAsServed(config: Config, name: string, dataset: DatasetConfig): void {
  for (const [siteName, site] of Object.entries(config.sites ?? {})) {
    const served = site.serves && Object.hasOwn(site.serves, name) && site.serves[name];
    const store = (dataset.stores ?? [dataset]).find(
      (each) => !each.prover && cloudOf(each.location) === site.cloud && (each.site ?? siteName) === siteName,
    );
    if (!served || !store) continue;
    const tagStore = dataset.stores ? placesOfStore(store).tags.location : (dataset.tagStore ?? site.tagStore);
    if (served.location === store.location && served.tagStore === tagStore) continue;
    throw configMistake(
      config,
      `datasets.${name}`,
      `it is in ${store.location} with tags in ${tagStore}, but the prover of the site "${siteName}" reads ${served.location} and ${served.tagStore}. ` +
        'Correct it here, or correct "datasets" and "vault_datasets" of the Terraform module and paste its "site" again',
    );
  }
}

/** Locations in it are relative to `baseDirectory`. */
export function parseConfig(value: unknown, source: string, baseDirectory = '.'): Config {
  const config = parseInput(configSchema, value ?? {}, source, typeMistake);
  const resolved = (location: string, field: string): string => {
    if (SHELL_VARIABLE.test(location))
      throw configMistake({ source }, field, 'variables are not filled in. Write the location out');
    try {
      return resolveLocation(location, baseDirectory);
    } catch (error) {
      throw configMistake({ source }, field, messageOf(error));
    }
  };
  const locate = <Field extends string>(holder: { [F in Field]?: string }, path: string, ...names: Field[]): void => {
    for (const name of names) if (holder[name] !== undefined) holder[name] = resolved(holder[name], path + name);
  };
  locate(config, '', 'home', 'keys');
  for (const [name, site] of Object.entries(config.sites ?? {})) {
    locate(site, `sites.${name}.`, 'tagStore');
    for (const served of Object.values(site.serves ?? {}))
      locate(served, `sites.${name}.serves.`, 'location', 'tagStore');
  }
  for (const [name, dataset] of Object.entries(config.datasets)) {
    for (const [slot, store] of (dataset.stores ?? []).entries())
      locate(store, `datasets.${name}.stores.${slot}.`, 'location');
    locate(dataset, `datasets.${name}.`, 'location', 'tagStore');
  }
  for (const [name, group] of Object.entries(config.groups ?? {})) {
    locate(group, `groups.${name}.`, 'location');
    group.documents &&= group.documents.map((location) => resolved(location, `groups.${name}.documents`));
  }
  const { datasets: typed = {}, prices: typedPrices } = (value ?? {}) as {
    datasets?: Config['typed'];
    prices?: object;
  };
  const whole = { ...config, source, typed, typedPrices };
  for (const [name, dataset] of Object.entries(config.datasets)) requireAsServed(whole, name, dataset);
  return whole;
}

/** Reads the file named, else `$SAFEAUDIT_CONFIG`, else `safeaudit.yaml` if the working directory has one. */
export async function loadConfig(named = process.env.SAFEAUDIT_CONFIG || undefined): Promise<Config> {
  if (named === undefined && !existsSync(DEFAULT_FILE)) {
    if (!existsSync(MISNAMED_FILE)) return parseConfig({}, DEFAULT_FILE, '.');
    throw new SafeAuditError(
      'usage',
      `${MISNAMED_FILE} is not read. Rename it ${DEFAULT_FILE}, or give it as --config.`,
    );
  }
  const file = named ?? DEFAULT_FILE;
  const bytes = await readUserFile(file, MAX_CONFIG_BYTES, 'configuration');
  const value = (await import('./config-file')).decodeConfigFile(bytes, file);
  return { ...parseConfig(value, file, dirname(resolve(file))), wasFound: named === undefined };
}
