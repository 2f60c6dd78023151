import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { packRunFile, unpackRunFile } from '../../layers/app/deployed/runs/run-file';

const listOf = (length: number) => Array.from({ length }, (_, i) => ({ key: `é\n\u2028${'k'.repeat(100)}${i}` }));

test('a value comes back as JSON would give it, wherever its long lists are', async () => {
  const list = fc.integer({ min: 0, max: 600 }).map(listOf);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 2 }, list, fc.jsonValue(), fc.dictionary(fc.string(), tie('value'), { maxKeys: 3 })),
  }));
  await fc.assert(
    fc.asyncProperty(value, async (given) => {
      expect(JSON.stringify(await unpackRunFile(packRunFile(given), 'It'))).toBe(JSON.stringify(given));
    }),
    { numRuns: 40 },
  );
});

test('no line grows with the lists, and a file that has lost one is refused', async () => {
  const lines = gunzipSync(packRunFile({ result: { tasks: listOf(5000) } }))
    .toString()
    .split('\n');
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThan(40_000);
  await expect(unpackRunFile(gzipSync(lines.slice(0, -1).join('\n')), 'It')).rejects.toThrow('It is cut short');
});

test('a run that an upgrade interrupts can read its earlier files', async () => {
  const value = listOf(300);
  expect(await unpackRunFile(gzipSync(JSON.stringify({ format: 1, value })), 'It')).toEqual(value);
});
