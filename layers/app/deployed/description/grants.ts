/** The statements that a bucket or key which the stack does not own needs in its policy. We print them, and never apply them. */
import { z } from 'zod';
import { groupBy } from '../../../base/lists';
import { arnOf, type AwsPlace } from '../../../cloud/aws/arn';
import { splitBucketLocation } from '../../../storage/location';
import { ACCESS, type Access, admitting, bucketGrants, keyGrant, type PolicyStatement } from './access';
import { type Deployment, madeBuckets } from './deployment';
import { Names } from './names';
import { keyManagerUses, mergerNeeds, repairerNeeds, type Use as FolderUse, vaultNeedsAt } from './optional-uses';

export interface PolicyNeed {
  readonly kind: 'bucket' | 'key';
  /** A bucket's name, or a key's ARN. */
  readonly resource: string;
  readonly region: string;
  readonly statements: readonly PolicyStatement[];
}

/** One role's use of one folder, whose bucket is taken to be in the account of its side. */
interface Use {
  readonly role: AwsPlace & { readonly name: string };
  readonly access: Access;
  readonly location: string;
  readonly side: AwsPlace;
  readonly keys: readonly (string | undefined)[];
}

const oneOrMany = z.union([z.array(z.string()), z.string().transform((one) => [one])]);
const allowSchema = z.object({
  Effect: z.literal('Allow'),
  Principal: z.object({ AWS: oneOrMany }),
  Action: oneOrMany,
  Resource: oneOrMany,
  Condition: z.object({ ArnEquals: z.object({ 'aws:PrincipalArn': oneOrMany.optional() }).optional() }).optional(),
});
const policySchema = z.object({ Statement: z.union([z.array(z.unknown()), z.unknown().transform((one) => [one])]) });

function usesOf(deployment: Deployment): Use[] {
  const names = new Names(deployment.name);
  const atHome = (name: string): Use['role'] => ({ ...deployment, name });
  const sealer = atHome(names.sealer);
  const home = { location: deployment.home, side: deployment, keys: [deployment.homeKey] };
  const by = (role: Use['role'], uses: readonly FolderUse[] = []): Use[] =>
    uses.map(({ location, access, site, keys = [] }) =>
      location === home.location || access === ACCESS.keyManager.seen
        ? { ...home, location, role, access }
        : { role, access, location, side: site ?? deployment, keys },
    );
  return [
    ...by(atHome(names.repairer), repairerNeeds(deployment)?.uses),
    ...deployment.groups.flatMap((group) =>
      by(atHome(names.keyManager(group.name)), keyManagerUses(deployment, group)),
    ),
    ...deployment.sites.flatMap((site) => {
      const { uses, secrets } = vaultNeedsAt(deployment, site);
      const inHome = uses.length + secrets.length > 0 ? [{ location: home.location, access: ACCESS.prover.home }] : [];
      return [
        ...by({ ...site, name: names.prover(site.name) }, [...uses, ...inHome]),
        ...by({ ...site, name: names.merger(site.name) }, mergerNeeds(deployment, site)?.uses),
      ];
    }),
    { ...home, role: sealer, access: ACCESS.sealer.home },
    { ...home, role: atHome(names.auditor), access: ACCESS.auditor.home },
    { ...home, role: atHome(names.stateMachine), access: ACCESS.stateMachine.home },
    ...deployment.datasets.flatMap(({ site, location, tagStore, kmsKeys, credentialsSecret, isVolume }) => {
      const prover = { ...site, name: names.prover(site.name) };
      const data = { location, side: site, keys: kmsKeys };
      const tags = { location: tagStore, side: site, keys: [site.tagKey] };
      return [
        { ...data, role: sealer, access: ACCESS.sealer.data },
        { ...tags, role: sealer, access: ACCESS.sealer.tags },
        { ...data, role: prover, access: ACCESS.prover.data },
        { ...tags, role: prover, access: ACCESS.prover.tags },
        { ...home, role: prover, access: ACCESS.prover.home },
      ].filter((use) => (!credentialsSecret || use.location !== location) && !(isVolume && use.role === sealer));
    }),
  ];
}

/** Within a bucket's own account a role's policy is enough. A key's policy must admit every user, or its whole account. */
export function policyNeeds(deployment: Deployment): PolicyNeed[] {
  const made = madeBuckets(deployment).map(({ bucket }) => bucket);
  const needs = usesOf(deployment).flatMap(({ role, access, location, side, keys }): PolicyNeed[] => {
    const roleArn = arnOf({ ...role, region: '' }, 'iam', `role/${role.name}`);
    const { region, partition } = side;
    const { bucket, prefix } = splitBucketLocation(location);
    const ofKey = [admitting(roleArn, keyGrant(access))];
    const ofKeys = keys
      .filter((key) => key !== undefined)
      .map((resource): PolicyNeed => ({ kind: 'key', resource, region, statements: ofKey }));
    if (role.account === side.account || made.includes(bucket)) return ofKeys;
    const grants = bucketGrants(`arn:${partition}:s3:::${bucket}`, prefix, access);
    const statements = grants.map((grant) => admitting(roleArn, grant));
    return [{ kind: 'bucket', resource: bucket, region, statements }, ...ofKeys];
  });
  return [...groupBy(needs, ({ resource }) => resource).values()].map((alike) => {
    const all = alike.flatMap(({ statements }) => statements);
    return { ...alike[0]!, statements: [...new Map(all.map((each) => [JSON.stringify(each), each])).values()] };
  });
}

/** Denials, and conditions on anything but the role, are left to the real access checks. */
export function missingFrom(policy: string | undefined, wanted: readonly PolicyStatement[]): PolicyStatement[] {
  const statements = policy === undefined ? [] : policySchema.parse(JSON.parse(policy)).Statement;
  const allows = statements.flatMap((statement) => allowSchema.safeParse(statement).data ?? []);
  return wanted.filter(({ Principal: { AWS: root }, Action, Resource, Condition }) => {
    const role = String(Condition!.ArnEquals!['aws:PrincipalArn']);
    const principals = [role, root, root.split(':')[4]!];
    const applying = allows.filter(
      (allow) =>
        allow.Principal.AWS.some((each) => principals.includes(each)) &&
        covers(allow.Condition?.ArnEquals?.['aws:PrincipalArn'] ?? ['*'], role),
    );
    const isAllowed = (action: string, resource: string): boolean =>
      applying.some(
        (allow) =>
          covers(allow.Resource, resource) &&
          covers(
            allow.Action.map((each) => each.toLowerCase()),
            action.toLowerCase(),
          ),
      );
    return !Action.every((action) => Resource.every((resource) => isAllowed(action, resource)));
  });
}

function covers(patterns: readonly string[], wanted: string): boolean {
  return patterns.some((each) => (each.endsWith('*') ? wanted.startsWith(each.slice(0, -1)) : each === wanted));
}
