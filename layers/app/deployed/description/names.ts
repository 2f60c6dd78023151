import { sha256Hex } from '../../../base/bytes';
import type { AwsPlace } from '../../../cloud/aws/arn';

const MAX_RULE_NAME_CHARS = 64;

/** The names of one deployment's resources. Those of a function's role and log group follow the function's. */
export class Names {
  constructor(readonly deployment: string) {}

  get sealer(): string {
    return `${this.deployment}-sealer`;
  }

  get auditor(): string {
    return `${this.deployment}-auditor`;
  }

  get repairer(): string {
    return `${this.deployment}-repairer`;
  }

  get stateMachine(): string {
    return `${this.deployment}-audit`;
  }

  get alertTopic(): string {
    return `${this.deployment}-alerts`;
  }

  get watchdogRule(): string {
    return `${this.deployment}-watchdog`;
  }

  get reportRule(): string {
    return `${this.deployment}-report`;
  }

  /** The role that schedules start runs with. */
  get scheduler(): string {
    return `${this.deployment}-scheduler`;
  }

  /** Of the queue of new objects, and of the event bus to which other accounts and regions forward them. */
  get uploads(): string {
    return `${this.deployment}-uploads`;
  }

  get deadLetterQueue(): string {
    return `${this.deployment}-dead-letters`;
  }

  get metricsNamespace(): string {
    return `SafeAudit/${this.deployment}`;
  }

  /** Below it, one parameter for each dataset, which the sealer and the auditor read. */
  get datasetParameters(): string {
    return `/${this.deployment}/datasets`;
  }

  get settingsParameter(): string {
    return `/${this.deployment}/settings`;
  }

  prover(site: string): string {
    return `${this.deployment}-prover-${site}`;
  }

  merger(site: string): string {
    return `${this.deployment}-merger-${site}`;
  }

  keyManager(group: string): string {
    return `${this.deployment}-key-manager-${group}`;
  }

  administratorPolicy(group: string): string {
    return `${this.deployment}-administer-${group}`;
  }

  groupSecret(group: string): string {
    return `${this.deployment}/groups/${group}`;
  }

  /** The role that a site forwards its events with. */
  forwarder(site: string): string {
    return `${this.deployment}-forwarder-${site}`;
  }

  /** Below it, in the site's account, one parameter for each dataset that its prover serves. */
  siteParameters(site: string): string {
    return `/${this.deployment}/sites/${site}`;
  }

  /** A scheduled event says only which rule fired, so the name must lead back to one dataset. */
  scheduleRule(dataset: string): string {
    return ruleName(`${this.deployment}-run`, dataset);
  }

  uploadRule(dataset: string): string {
    return ruleName(this.uploads, dataset);
  }

  bucket(purpose: string, { account, region }: AwsPlace): string {
    return `s3://${this.deployment}-${purpose}-${account}-${region}`;
  }
}

function ruleName(start: string, dataset: string): string {
  const name = `${start}-${dataset}`;
  return name.length < MAX_RULE_NAME_CHARS
    ? name
    : `${name.slice(0, MAX_RULE_NAME_CHARS - 9)}-${sha256Hex(dataset).slice(0, 8)}`;
}
