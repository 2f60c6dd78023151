/** Amazon Resource Names. Loads no SDK. */

export interface AwsPlace {
  readonly partition: string;
  readonly account: string;
  readonly region: string;
}

export function arnOf({ partition, account, region }: AwsPlace, service: string, resource: string): string {
  return `arn:${partition}:${service}:${region}:${account}:${resource}`;
}

export function placeOfArn(arn: string): AwsPlace {
  const [, partition = '', , region = '', account = ''] = arn.split(':');
  return { partition, account, region };
}

export function regionOfArn(arn: string): string | undefined {
  return arn.split(':')[3];
}

export function isFunctionArn(text: string): boolean {
  return /^arn:aws[a-z-]*:lambda:[a-z0-9-]+:\d{12}:function:[\w:$-]+$/.test(text);
}
