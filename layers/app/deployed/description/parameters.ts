/** Settings as Parameter Store holds them for the functions. */
import { KiB } from '../../../base/bytes';
import { configMistake } from '../../settings/config';

const MAX_PARAMETER_BYTES = 8 * KiB;

/** `source` and `field` name the value in a message. */
export function parameterText(value: object, source: string, field: string): string {
  // Parameter Store refuses "{{", and CloudFormation resolves it. In JSON it can only be within a string.
  const text = JSON.stringify(value).replace(/(?<=\{)\{/g, '\\u007b');
  if (Buffer.byteLength(text) <= MAX_PARAMETER_BYTES) return text;
  throw configMistake(
    { source },
    field,
    `it exceeds the ${MAX_PARAMETER_BYTES} bytes of a parameter. Shorten its lists`,
  );
}
