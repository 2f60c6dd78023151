/** Reading back what a deployment has told its functions. */
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { paginateGetParametersByPath, SSMClient } from '@aws-sdk/client-ssm';
import { ask, clientConfig } from './client';

/** Undefined if there is no such function. */
export async function functionVariables(region: string, name: string): Promise<Record<string, string> | undefined> {
  const request = new LambdaClient(clientConfig(region)).send(
    new GetFunctionConfigurationCommand({ FunctionName: name }),
  );
  return (await ask(`read the settings of ${name}`, request, 'ResourceNotFoundException'))?.Environment?.Variables;
}

/** The parameters directly below `path`, by their whole names. */
export function parametersIn(region: string, path: string): Promise<Map<string, string>> {
  async function read(): Promise<Map<string, string>> {
    const values = new Map<string, string>();
    const pages = paginateGetParametersByPath({ client: new SSMClient(clientConfig(region)) }, { Path: path });
    for await (const { Parameters = [] } of pages) for (const { Name, Value } of Parameters) values.set(Name!, Value!);
    return values;
  }
  return ask(`read the parameters in ${path}`, read());
}
