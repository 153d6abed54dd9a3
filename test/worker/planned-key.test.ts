import { expect, test } from 'vitest';
import { columns, debezium } from '../changes/support.ts';
import { createRig } from '../support/rig.ts';
import { TABLE } from '../support/targets/bigquery.ts';

const spec = { bigquery: { changes: { format: 'debezium', key: ['id'] }, schema: { evolve: {} } } };

test.each([
  { action: 'create', fields: null },
  { action: 'change', fields: columns({ note: 'STRING', sluice_extra: 'JSON' }) },
])('a plan to $action a table shows the key that comes with inferred columns', async ({ action, fields }) => {
  const rig = await createRig({ spec, fields });
  if (!fields) await rig.bigquery.createDataset('acme.shop');
  rig.send([JSON.stringify(debezium('c', null, { ID: 1, note: 'a' }))]);
  const plan = async () => JSON.parse((await rig.sluice(['plan', '--json'])).stdout);
  expect(await plan()).toMatchObject({
    problems: [],
    tables: [{ action, settings: ['primaryKey: ["ID"]'], rows: 1 }],
  });

  rig.start();
  await expect.poll(() => rig.storedOffset()).toBeDefined();
  expect((await rig.bigquery.getTable(TABLE)).tableConstraints).toEqual({ primaryKey: { columns: ['ID'] } });
  expect(await plan()).toMatchObject({ problems: [], tables: [{ action: 'keep', settings: [] }] });
});
