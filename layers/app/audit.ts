/** The auditor's use case. */
import { emptyAudit, OverBudget, planAudit } from '../audit/auditor/begin';
import { type AuditReport, concludeFailedAudit } from '../audit/auditor/conclude';
import { type Patience, ProverClient } from '../audit/auditor/prover-client';
import { ProvingJob } from '../audit/auditor/proving';
import { RollCallJob } from '../audit/auditor/roll-call';
import { Audit, type Auditor, type AuditRun, type AuditTarget } from '../audit/auditor/run';
import { sampleSize } from '../audit/auditor/sample';
import { RUN_SAMPLE_BLOCKS, strataOf } from '../audit/auditor/strata';
import { LocalPurse, type Purse, type Tariff } from '../audit/budget';
import { drive } from '../audit/job';
import type { Books } from '../audit/ledger';
import type { Prover } from '../audit/prover/prover';
import type { Problem } from '../audit/receipt';
import { codeOf, messageOf } from '../base/errors';
import type { CatalogBody, Settings } from '../catalog/catalog';
import { isFunctionArn } from '../cloud/aws/arn';
import { httpProver } from '../cloud/http-prover';
import { AUTO_TIERED_CLASSES } from '../cost/meters';
import { signerFromSeed } from '../crypto/signing';
import { cloudOf } from '../storage/location';
import { type AuditOptions, auditOptionsSchema, checkAuditOptions } from './audit-options';
import { auditBudgetOf, criticalPrefixesOf } from './costs/budgets';
import { auditPricingOf } from './costs/tariffs';
import { listeningTo } from './costs/metering';
import { placeOf } from './costs/places';
import {
  chooseDataset,
  configOf,
  currentSettings,
  notMade,
  ownPrefixesOf,
  settingsOf,
  proverConfigOf,
  storeProverOf,
} from './datasets';
import { auditorSecret } from './keys';
import { problemsInReading, requireHomeState } from './readable';
import { type AuditResult, deliver, storedReport } from './receipts';
import { proverTokenOf } from './settings/credentials';
import { parseInput } from './settings/units';
import { note, progressOf, type ProgressOptions, type Workspace } from './workspace';

export const DEFAULT_CONFIDENCE = 0.99;
export const DEFAULT_DAMAGE = 0.01;
const ROLL_CALLS_IN_FLIGHT = 2;
const PROOF_SHARDS_IN_FLIGHT = 2;

export async function audit(
  workspace: Workspace,
  name: string | undefined,
  options: AuditOptions = {},
): Promise<AuditResult> {
  await checkAuditOptions(options);
  workspace.engine.pool.warmUp();
  const begun = await beginAudit(workspace, await chooseDataset(workspace, name), options);
  const report = 'report' in begun ? begun.report : await carryOut(workspace, begun.audit, options);
  noteVerdict(workspace, report);
  return deliver(workspace, report, options.receipt);
}

export function noteVerdict(workspace: Workspace, { receipt: { verdict, provedBytes } }: AuditReport): void {
  note(workspace, { verdict, provedBytes });
}

/** An audit with no catalog and no prover, which can still record why it could not be carried out. */
export async function blankAudit(workspace: Workspace, name: string, options: AuditOptions): Promise<Audit> {
  const books = await workspace.home.booksOf(name);
  const auditor = await auditorOf(workspace, options);
  note(workspace, { dataset: name });
  const heads = { ledger: await books.ledger.chain.latest(), catalog: undefined };
  const request = { full: options.full, keys: options.keys, damage: DEFAULT_DAMAGE, policy: {} };
  return emptyAudit({ books, strata: [], ownPrefixes: [] }, auditor, heads, request);
}

/** For each stratum. */
export function sampleBlocksOf(kind: Settings['kind'], confidence?: number, damage?: number): number {
  const asked = sampleSize(confidence ?? DEFAULT_CONFIDENCE, damage ?? DEFAULT_DAMAGE);
  const isSized = (confidence ?? damage) !== undefined;
  return kind === 'volume' ? Math.max(RUN_SAMPLE_BLOCKS, isSized ? asked : 0) : asked;
}

/** Pins the heads and plans the audit. One that cannot even be planned comes back already concluded. */
export async function beginAudit(
  workspace: Workspace,
  name: string,
  options: AuditOptions,
): Promise<{ audit: Audit } | { audit: Audit; report: AuditReport }> {
  const given = parseInput(auditOptionsSchema, options, 'Cannot audit');
  const configured = configOf(workspace, name);
  const { confidence = configured?.confidence, damage: askedDamage = configured?.damage } = given;
  const damage = askedDamage ?? DEFAULT_DAMAGE;

  let audit = await blankAudit(workspace, name, options);
  const { books } = audit.target;
  const { ledger } = audit.heads;
  try {
    const catalog = await books.catalogAfter(ledger);
    if (!catalog) throw notMade(workspace, books);
    const settings = currentSettings(workspace, { books, heads: { ledger, catalog } });
    await requireHomeState(books, catalog);
    const sampleBlocks = sampleBlocksOf(settings.kind, confidence, askedDamage);
    const target = await targetOf(
      workspace,
      books,
      { ...catalog.body, settings },
      { ...options, timeoutMs: given.timeout, sampleBlocks },
    );
    note(workspace, { catalog: catalog.body });
    const budget = await auditBudgetOf(workspace, name, settings, {
      ...options,
      proverAddressOf: addressesOf(workspace, name, options),
    });
    const auditor = { ...audit.auditor, ...(await paying(workspace, settings, budget?.tariff, new LocalPurse())) };
    audit = emptyAudit(target, auditor, { ledger, catalog }, { ...given, damage, policy: settings.policy });
    const sweepPeriodMs = given.sweep ?? configured?.sweep ?? undefined;
    return {
      audit: await planAudit(audit, { sweepPeriodMs, criticalPrefixes: criticalPrefixesOf(workspace, name), budget }),
    };
  } catch (error) {
    return { audit, report: await recordFailure(audit, error) };
  }
}

/** The audit that another process began, with the heads that it pinned. */
export async function resumeAudit(
  workspace: Workspace,
  name: string,
  run: AuditRun,
  deadlineMs?: number,
  purse: Purse = new LocalPurse(),
): Promise<Audit> {
  const books = await workspace.home.booksOf(name);
  const [catalog, ledger, auditor] = await Promise.all([
    books.catalog.chain.at(run.catalog!.sequence),
    run.ledger ? books.ledger.chain.at(run.ledger.sequence) : undefined,
    auditorOf(workspace, {}),
  ]);
  const settings = settingsOf(configOf(workspace, name), catalog.body.settings)!;
  const target = await targetOf(
    workspace,
    books,
    { ...catalog.body, settings },
    { sampleBlocks: run.sampledBlocks, deadlineMs },
  );
  note(workspace, { dataset: name, catalog: catalog.body });
  const pricing = run.budget
    ? await auditPricingOf(workspace, settings, addressesOf(workspace, name, {}), run.budget.isCap)
    : undefined;
  return new Audit(target, { ...auditor, ...(await paying(workspace, settings, pricing?.tariff, purse)) }, run, {
    catalog,
    ledger,
  });
}

/** A prover that the caller supplies has none, and is taken to be beside the data. */
function addressesOf(
  workspace: Workspace,
  name: string,
  { prover }: AuditOptions,
): (slot: number) => string | undefined {
  return (slot) => (typeof prover === 'object' ? '' : (prover ?? proverConfigOf(workspace, name, slot)?.prover));
}

async function paying(
  workspace: Workspace,
  settings: Settings,
  tariff: Tariff | undefined,
  purse: Purse,
): Promise<Pick<Auditor, 'spending' | 'onTouched'>> {
  const place = await placeOf(workspace, settings.data);
  return {
    spending: tariff && { tariff, purse },
    onTouched({ bytes, touchedBytes, storageClass = '' }) {
      if (AUTO_TIERED_CLASSES.has(storageClass))
        workspace.job?.meter.add(place, 'wakeUp', touchedBytes - bytes, storageClass);
    },
  };
}

async function auditorOf(workspace: Workspace, options: ProgressOptions): Promise<Auditor> {
  const { engine, now, auditLimits: limits } = workspace;
  const secret = await auditorSecret(workspace);
  return { engine, now, limits, secret, signer: signerFromSeed(secret), progress: progressOf(options) };
}

/** `slot` says which of a vault's stores it will be asked about. */
export async function proverOf(
  workspace: Workspace,
  { home: { name, identity } }: Books,
  settings: Settings,
  options: Pick<AuditOptions, 'prover' | 'token'>,
  slot?: number,
): Promise<{ prover: Prover; isInProcess: boolean }> {
  const configured = proverConfigOf(workspace, name, slot);
  const { prover = configured?.prover, token = process.env.SAFEAUDIT_TOKEN } = options;
  if (prover === undefined)
    return { prover: await storeProverOf(workspace, identity, name, settings), isInProcess: true };
  if (typeof prover !== 'string') return { prover, isInProcess: false };
  if (!isFunctionArn(prover)) {
    // A configured prover's credentials go to that prover alone.
    const own =
      prover === configured?.prover && options.token === undefined
        ? await proverTokenOf(configured, workspace.deployment?.region)
        : undefined;
    return {
      prover: httpProver(prover, name, own ?? (token ? () => Promise.resolve(token) : undefined)),
      isInProcess: false,
    };
  }
  const { lambdaProver } = await import('../cloud/aws/lambda-prover');
  return { prover: lambdaProver(prover, name), isInProcess: false };
}

async function targetOf(
  workspace: Workspace,
  books: Books,
  body: CatalogBody,
  options: Pick<AuditOptions, 'prover' | 'token'> & Omit<Patience, 'retryDelayMs'> & { sampleBlocks: number },
): Promise<AuditTarget> {
  const { settings } = body;
  async function clientOf(slot?: number): Promise<ProverClient> {
    const { prover, isInProcess } = await proverOf(workspace, books, settings, options, slot);
    // In this process, the stores' own time-outs already bound the wait.
    const { timeoutMs = isInProcess ? Infinity : undefined, deadlineMs } = options;
    return new ProverClient(workspace.job && !isInProcess ? listeningTo(prover, workspace.job.meter) : prover, {
      timeoutMs,
      deadlineMs,
      retryDelayMs: workspace.auditLimits.retryDelayMs,
    });
  }
  return {
    books,
    strata: await strataOf(settings, books.catalog.entriesOf(body), options.sampleBlocks, clientOf),
    // What lies beside a vault's or a volume's objects is work in progress, and waits for no seal.
    ownPrefixes: settings.kind ? [''] : ownPrefixesOf(workspace, settings),
    // Azure's front end drops any call after 230 seconds.
    hasShortCalls: (settings.stores ?? [settings.data]).some(({ location }) => cloudOf(location) === 'azure'),
  };
}

/** With a prover elsewhere, this machine is not meant to read the data, and may have no right to. */
function tryReading(workspace: Workspace, audit: Audit, options: AuditOptions): Promise<Problem[]> {
  const addressOf = addressesOf(workspace, audit.target.books.home.name, options);
  if (audit.run.mode === 'keys' || addressOf(0) !== undefined) return Promise.resolve([]);
  return problemsInReading(workspace, audit);
}

async function carryOut(workspace: Workspace, audit: Audit, options: AuditOptions): Promise<AuditReport> {
  try {
    const caveats = await tryReading(workspace, audit, options);
    const rollCall = await drive(new RollCallJob(audit), ROLL_CALLS_IN_FLIGHT);
    return await drive(new ProvingJob(audit, rollCall, caveats), PROOF_SHARDS_IN_FLIGHT);
  } catch (error) {
    // The head may have landed with its answer lost, and a second receipt would replace the one that it names.
    return (await storedReport(audit.target.books, audit.run)) ?? recordFailure(audit, error);
  }
}

export function recordFailure(audit: Audit, error: unknown): Promise<AuditReport> {
  if (codeOf(error) === 'usage') throw error;
  const reason: Problem['reason'] =
    error instanceof OverBudget ? 'over-budget' : codeOf(error) === 'untrusted' ? 'untrusted-home' : 'crash';
  return concludeFailedAudit(audit, { reason, message: messageOf(error) });
}
