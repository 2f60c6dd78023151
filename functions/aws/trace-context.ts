/**
 * The bundles give this to X-Ray's SDK in place of `cls-hooked`.
 *
 * That library follows every promise to learn which call it belongs to, which takes a third of a function's time on
 * small objects. A function serves one call at a time, so one context will do.
 */
const values = new Map<string, unknown>();

const namespace = {
  get: (name: string): unknown => values.get(name),
  set: (name: string, value: unknown): unknown => values.set(name, value),
  createContext: (): void => {},
  enter: (): void => {},
};

export const createNamespace = (): typeof namespace => namespace;
export const getNamespace = (): typeof namespace => namespace;
