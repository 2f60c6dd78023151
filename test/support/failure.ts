/** Matches a `SafeAuditError`. */
export function failure(code: string, message: RegExp): object {
  return { code, message: expect.stringMatching(message) };
}
