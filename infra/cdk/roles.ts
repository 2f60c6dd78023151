import { Stack, Validations } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { Grant } from '../../layers/app/deployed/description/access';

/** A role with a fixed name, so that a policy in another account can admit it before it exists. */
export class NamedRole extends Role {
  readonly predictedArn: string;

  constructor(scope: Construct, id: string, roleName: string, service: string) {
    super(scope, id, { roleName, assumedBy: new ServicePrincipal(`${service}.amazonaws.com`) });
    this.predictedArn = Stack.of(this).formatArn({ service: 'iam', region: '', resource: `role/${roleName}` });
  }

  allow(actions: string[], resources: string[]): void {
    this.addToPrincipalPolicy(new PolicyStatement({ actions, resources }));
  }

  take(grant: Grant): void {
    this.addToPrincipalPolicy(PolicyStatement.fromJson(grant));
  }

  explainWildcards(reason: string): void {
    Validations.of(this).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: `${reason} X-Ray and STS take no resource but "*".`,
    });
  }
}
