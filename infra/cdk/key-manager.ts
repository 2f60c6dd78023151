/** The function that alone reads one group's master secret, and the policy of those who may call it. */
import { type IManagedPolicy, ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { ACCESS, secretGrant, SEEN } from '../../layers/app/deployed/description/access';
import type { Names } from '../../layers/app/deployed/description/names';
import { parseConfig } from '../../layers/app/settings/config';
import { type Folder, folderOf, grantAccess } from './access';
import { Handler } from './handler';
import { placeOf } from './places';

export interface BucketFolder {
  readonly bucket: IBucket;
  /** @default the whole bucket */
  readonly prefix?: string;
}

export interface GroupProps extends BucketFolder {
  /** In lower case. `safeaudit key push` makes its secret, `<deploymentName>/groups/<name>`. */
  readonly name: string;
  /** Where else the group has documents. @default only below its own prefix */
  readonly documents?: readonly BucketFolder[];
  /** KMS keys of the group and its documents, beside each bucket's `encryptionKey`. @default none */
  readonly encryptionKeys?: readonly IKey[];
}

export class KeyManager extends Construct {
  readonly function: IFunction;
  /** Lets its holder call the function, and nothing else. */
  readonly administratorPolicy: IManagedPolicy;

  /** @internal */
  constructor(scope: Construct, id: string, names: Names, home: Folder, props: GroupProps) {
    super(scope, id);
    const { name: groupName, documents = [], encryptionKeys } = props;
    parseConfig({ groups: { [groupName]: 's3://bucket' } }, scope.node.path);
    const secret = names.groupSecret(groupName);

    const { function: made, role } = new Handler(this, 'Handler', {
      kind: 'key-manager',
      deploymentName: names.deployment,
      functionName: names.keyManager(groupName),
      home,
      environment: { SAFEAUDIT_SECRET: secret },
    });
    role.take(secretGrant(placeOf(this), secret));
    grantAccess(role, { ...home, prefix: `${home.prefix}${SEEN}/` }, ACCESS.keyManager.seen);
    grantAccess(role, folderOf(props.bucket, props.prefix, encryptionKeys), ACCESS.keyManager.group);
    for (const { bucket, prefix } of documents)
      grantAccess(role, folderOf(bucket, prefix, encryptionKeys), ACCESS.keyManager.documents);

    this.function = made;
    this.administratorPolicy = new ManagedPolicy(this, 'Administrators', {
      managedPolicyName: names.administratorPolicy(groupName),
      statements: [new PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [made.functionArn] })],
    });
  }
}
