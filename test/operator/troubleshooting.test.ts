import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found);

test('the troubleshooting page has a section for each reason, and no other', () => {
  const reasons = captures(read('crds/report.ts') + read('crds/status.ts'), /^ {2}\| '(\w+)'/gm);
  expect(reasons).toEqual(expect.arrayContaining(['SecretMissing', 'NameConflict']));
  expect(new Set(captures(read('docs/troubleshooting.md'), /^### (\w+)$/gm))).toEqual(new Set(reasons));
});
