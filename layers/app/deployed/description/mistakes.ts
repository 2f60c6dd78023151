/** What AWS would refuse halfway through a deployment, or the functions afterwards, is refused beforehand. */
import { toleratedOf } from '../../../catalog/stores';
import { PRICE_LIST } from '../../../cost/price-list';
import { PriceBook } from '../../../cost/prices';
import { Quotes } from '../../../cost/quotes';
import { billerOf, itemOf, type Place } from '../../../cost/usage';
import { prefixWithin } from '../../../storage/location';
import { knownPlaceOf, setupBetween } from '../../costs/places';
import { type Config, configMistake, type DatasetConfig, type StoreConfig } from '../../settings/config';
import { auditedIn, type Deployment } from './deployment';
import { isRepairable, isSealedAtSource } from './reach';

/** Each takes up to five of a stack's 500 resources, and a share of the roles' policies. */
const MAX_DATASETS = 50;
const UNPRICED_SHOWN = 3;
const OWN_RATES = 'read: USD, stat: USD, list: USD, write: USD, retrieval: USD, storage: USD, internetEgress: USD';

export function refuseMistakes(config: Config, { name, ...deployment }: Deployment): void {
  const datasets = auditedIn(deployment);
  if (/^(aws|ssm)/.test(name)) throw configMistake(config, 'aws.name', 'AWS reserves names that start with aws or ssm');
  if (datasets.length === 0)
    throw configMistake(config, 'datasets', 'none is in a bucket, so there is nothing to deploy');
  if (datasets.every(({ schedule }) => schedule === undefined))
    throw configMistake(
      config,
      `datasets.${datasets[0]!.name}.schedule`,
      'no dataset says how often to audit. Write daily, for example, or off for runs on request only',
    );
  if (datasets.length > MAX_DATASETS)
    throw configMistake(config, 'datasets', `a deployment holds ${MAX_DATASETS}. Give the rest another aws.name`);
  for (const { name: holder, isVolume } of deployment.datasets) if (!isVolume) refuseToSealManaged(config, holder);
}

/** Their objects come and go, which the dataset around them would report as damage. */
function refuseToSealManaged(config: Config, name: string): void {
  const holder = Object.hasOwn(config.datasets, name) ? config.datasets[name] : undefined;
  if (!holder || holder.include || holder.exclude) return;
  const isHeld = ({ location, endpoint }: StoreConfig): boolean =>
    endpoint === holder.endpoint && prefixWithin(holder.location, location) !== undefined;
  const held = Object.entries(config.datasets).find(([, each]) => each.kind && (each.stores ?? [each]).some(isHeld));
  if (!held) return;
  const problem = `it holds the ${held[1].kind} "${held[0]}", which must not be sealed. Add that prefix to "exclude"`;
  throw configMistake(config, `datasets.${name}.location`, problem);
}

type Mistake = (field: string, problem: string) => Error;

function requireCredentials(store: StoreConfig, mistake: Mistake): void {
  const { credentialsSecret, federation, tokenSecret } = store;
  if (isSealedAtSource(store)) {
    if (!federation && !tokenSecret) throw mistake('tokenSecret', "name the secret that holds the prover's token");
    return;
  }
  const needsKeys = (['endpoint', 'profile'] as const).find((field) => store[field] && !credentialsSecret);
  if (needsKeys)
    throw mistake(
      needsKeys,
      'the functions have no keys for this store. Put them in Secrets Manager, and name that secret as credentialsSecret',
    );
}

function requireRepairable({ stores = [], budgetUsd }: DatasetConfig, mistake: Mistake): void {
  // The damaged store, and enough others to rebuild from.
  const needed = 1 + stores.length - 2 * toleratedOf(stores.length);
  if (stores.filter(isRepairable).length < needed)
    throw mistake(
      'repair',
      `the repairer must reach ${needed} of the stores, and reaches only S3 and stores with a credentialsSecret. Leave it out, and use "safeaudit vault repair"`,
    );
  if ((budgetUsd?.monthly ?? budgetUsd?.perRun) === undefined)
    throw mistake('budgetUsd.monthly', 'the repairer needs a budget, such as budgetUsd: { monthly: 10 }');
}

/** `dataset` is what the functions will read from its parameter. */
export function refuseDatasetMistakes(source: string, name: string, dataset: DatasetConfig): void {
  const mistake = (field: string, problem: string): Error =>
    configMistake({ source }, `datasets.${name}.${field}`, problem);
  const { schedule, budgetUsd, stores } = dataset;
  for (const [slot, store] of (stores ?? [dataset]).entries())
    requireCredentials(store, (field, problem) => mistake(stores ? `stores.${slot}.${field}` : field, problem));
  if (dataset.repair) requireRepairable(dataset, mistake);
  if (dataset.merger === true && isSealedAtSource(dataset))
    throw mistake(
      'merger',
      'the stack makes one only beside a prover on AWS. Give the URL of "safeaudit serve --merge"',
    );
  if (!schedule || budgetUsd?.monthly !== undefined) return;
  throw mistake(
    'budgetUsd.monthly',
    `a schedule needs a budget, such as budgetUsd: { monthly: 10 }. "safeaudit estimate ${name}" shows what it would cost`,
  );
}

/** `region` is the audit side's. */
export function requireKnownPrices(
  config: Pick<Config, 'source' | 'prices'>,
  name: string,
  dataset: DatasetConfig,
  region: string,
): void {
  const { budgetUsd, kind, stores, tagStore, tagRegion, prover } = dataset;
  if (!budgetUsd) return;
  if (stores) {
    for (const store of stores)
      requireKnownPrices(config, name, { ...store, kind, budgetUsd, tagStore: store.location }, region);
    return;
  }
  const home = { cloud: 'aws', region };
  const data = knownPlaceOf(dataset, region);
  const tags = tagRegion ? { ...home, region: tagRegion } : tagStore ? data : home;
  const prices = new PriceBook(config.prices);
  const quotes = new Quotes(setupBetween({ data, tags, home }, { here: home, isDeployed: true, prover }), prices);
  const work = { bytes: 1, items: 1 };
  const sealing = kind || isSealedAtSource(dataset) ? [] : [quotes.run('seal'), quotes.sealing(work)];
  const costs = [quotes.run('audit'), quotes.rollCall(1), quotes.proving(work), ...sealing];
  const unpriced = [...new Set(costs.flatMap((cost) => cost.unpriced))];
  if (unpriced.length === 0) return;
  const unknown = [home, tags, data].find((place) => !prices.rate(itemOf(place, 'read')));
  const example = unknown ? `, such as prices: { rates: [${ratesFor(unknown)}] }` : ' under "prices:"';
  throw configMistake(
    config,
    `datasets.${name}.budgetUsd`,
    `it cannot be kept, as no price is known for: ${unpriced.slice(0, UNPRICED_SHOWN).join('; ')}. Add them${example}. See docs/costs.md`,
  );
}

function ratesFor(place: Place): string {
  const cloud = billerOf(place);
  const like = place.provider ? undefined : PRICE_LIST[cloud]?.region;
  return `{ cloud: ${cloud}, ${like ? `like: ${like}` : OWN_RATES} }`;
}
