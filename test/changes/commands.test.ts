import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createRig } from '../support/rig.ts';
import { columns, debezium, withSchema } from './support.ts';

const TYPES = { id: { type: 'int64' }, born: { type: 'int32', name: 'io.debezium.time.Date' } };
const events = (table) =>
  [debezium('c', null, { id: 1, born: 1 }, { table }), debezium('d', { id: 1 }, null, { table, at: 6 })]
    .map((event) => JSON.stringify(withSchema(TYPES, event)))
    .concat('null');

test('check shows upserts and deletes', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-changes-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'events.jsonl'), events('people').join('\n'));
  const fields = columns({ id: 'INT64', born: 'DATE' });
  const rig = await createRig({
    spec: { bigquery: { changes: { format: 'debezium', key: ['id'] }, schema: { fields } } },
  });
  const { stdout } = await rig.sluice(['check', join(folder, 'events.jsonl')]);
  expect(stdout).toMatch(/1970-01-02 +UPSERT[^]* DELETE[^]*2 rows, 1 skipped, 0 rejected/);
});

test('plan shows the key of a new table, and its upserts and deletes', async () => {
  const routing = { by: 'field', key: '$.source.table', routes: [{ value: 'people', table: 'people' }] };
  const bigquery = {
    changes: { format: 'debezium', key: ['id'] },
    routing,
    schema: { fields: [{ name: 'id', type: 'INT64' }], evolve: {} },
  };
  const rig = await createRig({ spec: { bigquery }, fields: null });
  await rig.bigquery.createDataset('acme.shop');
  rig.send(events('people'));
  const { stdout } = await rig.sluice(['plan']);
  expect(stdout).toMatch(
    /people would be created[^]*born +DATE[^]*primaryKey: \["id"][^]*1970-01-02.* UPSERT[^]* DELETE/,
  );
  expect(stdout).toContain('0 problems. Of the newest 3 messages, 0 would be rejected.');
});
