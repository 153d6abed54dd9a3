// Tables that are wrong, that change, and that the spec declares.
import { expect, test } from 'vitest';
import { createRig, expectProblem, expectReady, range } from '../support/rig.ts';
import { FIELDS, TABLE, WRITER } from '../support/targets/bigquery.ts';

const COLOUR = { name: 'colour', type: 'STRING' };

test('all that is wrong with a table is reported at once, and fixing it is enough', async () => {
  const wrong = [
    { name: 'wait', type: 'INTERVAL' },
    { name: 'season', type: 'RANGE', rangeElementType: { type: 'DATE' } },
    { name: 'iggy_offset', type: 'STRING' },
  ];
  const rig = await createRig({ fields: [...FIELDS, ...wrong] });
  rig.send([0]);
  const worker = rig.start();
  const message = await expectProblem(worker, 'SchemaInvalid');
  for (const { name } of wrong) expect(message).toContain(name);
  expect(worker.report()).toMatchObject({ schemaValid: false, state: 'opening' });

  await rig.bigquery.alterTable(TABLE, FIELDS);
  await rig.expectIds([0]);
  await expectReady(worker);
  expect(worker.report().schemaValid).toBe(true);
});

test.each(['atLeastOnce', 'exactlyOnce'])(
  '%s: a table that is missing, made, dropped and made anew with other types',
  async (delivery) => {
    const rig = await createRig({ fields: null, spec: { delivery } });
    rig.send([0]);
    const worker = rig.start();
    expect(await expectProblem(worker, 'TableNotFound')).toContain(TABLE);
    expect(worker.report().schemaValid).toBeNull();
    await rig.bigquery.createTable(TABLE, FIELDS);
    await expect.poll(() => rig.storedOffset()).toBe(0n);
    await expectReady(worker);

    await rig.bigquery.dropTable(TABLE);
    rig.send([1]);
    await expectProblem(worker, 'TableNotFound');
    await rig.bigquery.createTable(TABLE, [{ name: 'id', type: 'NUMERIC' }]);
    await rig.expectIds([1]);
    expect(await rig.deadLetters()).toEqual([]);
  },
);

test.each(['reject', 'ignore'])(
  'unknownFields %s: a column that was added a moment ago is filled',
  async (unknownFields) => {
    const rig = await createRig({ spec: { rows: { unknownFields } } });
    await expectReady(rig.start());
    await rig.bigquery.alterTable(TABLE, [...FIELDS, COLOUR]);
    rig.send([{ id: 0, colour: 'red' }]);
    await expect.poll(() => rig.bigquery.query(`SELECT colour FROM ${TABLE}`)).toEqual([{ colour: 'red' }]);
  },
);

test('a dropped column, and a widened one, are followed', async () => {
  const rig = await createRig();
  rig.send([0]);
  rig.start();
  await rig.expectIds([0]);
  await rig.bigquery.alterTable(TABLE, [FIELDS[0]]);
  rig.send([1]);
  await rig.expectIds([0, 1]);
  await rig.bigquery.alterTable(TABLE, [{ name: 'id', type: 'NUMERIC' }]);
  rig.send([{ id: 2.5 }]);
  await rig.expectIds([0, 1, 2.5]);
});

test('many batches with an unknown field share few reads of the table, and none is rejected without one', async () => {
  const rig = await createRig({ spec: { batch: { maxRows: 5 } } });
  const worker = rig.start();
  await expectReady(worker);
  rig.bigquery.intercept = ({ name }) => (name === 'getTable' ? { code: 'UNAVAILABLE' } : undefined);
  rig.send(range(0, 80).map((id) => ({ id, colour: 'red' })));
  await expectProblem(worker, 'DestinationUnavailable');
  expect(worker.report().rejected).toEqual({});

  rig.bigquery.intercept = undefined;
  const reads = rig.bigquery.stats.getTable;
  await expect.poll(() => rig.storedOffset()).toBe(79n);
  expect(rig.bigquery.stats.getTable - reads).toBeLessThanOrEqual(5);
});

const ADDRESS = {
  name: 'address',
  type: 'STRUCT',
  fields: [{ name: 'city', type: 'STRING', maxLength: 40 }],
};
const DECLARED = {
  fields: [{ name: 'id', type: 'INT64', mode: 'REQUIRED' }, { name: 'day', type: 'DATE' }, ADDRESS],
  timePartitioning: { field: 'day' },
  clustering: ['id'],
};

test('a declared table is created once, by whichever worker comes first', async () => {
  const rig = await createRig({ fields: null, spec: { bigquery: { schema: DECLARED } } });
  await rig.bigquery.createDataset('acme.shop');
  rig.send([0]);
  for (const worker of [0, 1].map((index) => rig.start({}, { shard: { index, count: 2 } })))
    await expectReady(worker);
  await rig.expectIds([0]);
  expect(await rig.bigquery.getTable(TABLE)).toMatchObject({
    timePartitioning: { type: 'DAY', field: 'day' },
    clustering: { fields: ['id'] },
    schema: {
      fields: [{ name: 'id', mode: 'REQUIRED' }, { name: 'day' }, { fields: [{ maxLength: '40' }] }],
    },
  });
  expect(rig.bigquery.stats.patchTable).toBe(0);
});

test('new nullable columns are added at every level, and what the table has is kept', async () => {
  const tagged = {
    name: 'ID',
    type: 'INTEGER',
    description: 'The order',
    policyTags: { names: ['restricted'] },
  };
  const rig = await createRig({
    fields: [tagged, { ...ADDRESS, fields: [{ name: 'city', type: 'STRING' }] }],
  });
  const address = { ...ADDRESS, fields: ['city', 'zip'].map((name) => ({ name, type: 'STRING' })) };
  rig.send([{ id: 0, address: { zip: '0150' } }]);
  rig.start({
    bigquery: { schema: { fields: [FIELDS[0], address, { ...COLOUR, defaultValueExpression: "'grey'" }] } },
  });

  await expect.poll(() => rig.bigquery.rowCount(TABLE)).toBe(1);
  expect(await rig.bigquery.query(`SELECT address, colour FROM ${TABLE}`)).toEqual([
    { address: { city: null, zip: '0150' }, colour: 'grey' },
  ]);
  expect((await rig.bigquery.getTable(TABLE)).schema.fields[0]).toMatchObject(tagged);
});

test('differences that would drop or retype are named, and nothing is changed', async () => {
  const rig = await createRig();
  const fields = [
    { name: 'id', type: 'STRING' },
    { name: 'day', type: 'DATE' },
    { ...COLOUR, mode: 'REQUIRED' },
  ];
  const worker = rig.start({ bigquery: { schema: { fields, timePartitioning: { field: 'day' } } } });
  const message = await expectProblem(worker, 'SchemaInvalid');
  expect(message).toContain(
    'Column id is NULLABLE INT64 in the table but NULLABLE STRING in spec.bigquery.schema',
  );
  expect(message).not.toContain('note');
  expect(message).toContain('Column colour is new and REQUIRED');
  expect(message).toContain('The table is not partitioned');
  expect(worker.report().schemaValid).toBe(false);
  expect(rig.bigquery.stats.patchTable).toBe(0);
});

test('a declared table that the sink could not write is not created', async () => {
  const rig = await createRig({
    fields: null,
    spec: { bigquery: { schema: { fields: [{ name: 'wait', type: 'INTERVAL' }] } } },
  });
  expect(await expectProblem(rig.start(), 'SchemaInvalid')).toContain('wait');
  expect(rig.bigquery.stats.insertTable).toBe(0);
});

test.each([
  ['get', `GRANT \`roles/bigquery.dataEditor\` ON SCHEMA \`acme.shop\` TO "serviceAccount:${WRITER}"`],
  [
    'updateData',
    `bq add-iam-policy-binding --member='serviceAccount:${WRITER}' --role=roles/bigquery.dataEditor 'acme:shop.orders'`,
  ],
  ['create', `GRANT \`roles/bigquery.dataEditor\` ON SCHEMA \`acme.shop\` TO "serviceAccount:${WRITER}"`],
])('without bigquery.tables.%s, the status has the command that grants it', async (action, command) => {
  const rig = await createRig({ fields: null, spec: { bigquery: { schema: { fields: FIELDS } } } });
  await rig.bigquery.createDataset('acme.shop');
  rig.bigquery.deny(WRITER, `bigquery.tables.${action}`);
  rig.send([0]);
  const message = await expectProblem(rig.start(), 'PermissionDenied');
  expect(message).toContain(`needs bigquery.tables.${action}`);
  expect(message).toContain(command);

  rig.bigquery.allow(WRITER, `bigquery.tables.${action}`);
  await expect.poll(() => rig.bigquery.rowCount(TABLE)).toBe(1);
});

test('a table name with spaces and other scripts stays one name, in a path and in a header', async () => {
  const rig = await createRig({
    fields: null,
    spec: { delivery: 'exactlyOnce', bigquery: { table: 'größe 注文' } },
  });
  await rig.bigquery.createTable('acme.shop.größe 注文', FIELDS);
  rig.send([0]);
  rig.start();
  await expect.poll(() => rig.bigquery.rowCount('acme.shop.größe 注文')).toBe(1);
});

test('a column that is not declared is an ordinary one, at any level', async () => {
  const [city, zip] = ['city', 'zip'].map((name) => ({ name, type: 'STRING' }));
  const rig = await createRig({
    fields: [...FIELDS, { ...ADDRESS, fields: [city, zip] }, { name: 'extra', type: 'JSON' }],
  });
  rig.send([{ id: 0, note: 'a', colour: 'red', address: { zip: '0150' }, size: 1 }]);
  rig.start({
    rows: { unknownFields: 'collect', extraColumn: 'extra' },
    bigquery: { schema: { fields: [FIELDS[0], { ...ADDRESS, fields: [city] }, COLOUR] } },
  });
  await expect.poll(() => rig.bigquery.rowCount(TABLE)).toBe(1);
  expect(await rig.bigquery.query(`SELECT note, colour, address.zip, extra FROM ${TABLE}`)).toEqual([
    { note: 'a', colour: 'red', zip: '0150', extra: '{"size":1}' },
  ]);
});

test.each(['atLeastOnce', 'exactlyOnce'])(
  '%s: a new table that denies writes brings no advice to grant',
  async (delivery) => {
    const rig = await createRig({ spec: { delivery } });
    rig.bigquery.behaviour.newTableDeniedMs = Infinity;
    rig.send([0]);
    const message = await expectProblem(rig.start(), 'PermissionDenied');
    expect(message).toContain('For a new table or a new grant, that clears');
    expect(message).not.toContain('dataEditor');
    rig.bigquery.behaviour.newTableDeniedMs = 0;
    await expect.poll(() => rig.bigquery.rowCount(TABLE)).toBe(1);
  },
);

test.each([
  ['getTable', { reason: 'billingNotEnabled' }, 'Link a billing account'],
  ['getTable', { reason: 'blocked' }, 'Ask its support'],
  ['getTable', { reason: 'responseTooLarge' }, 'make its rows smaller'],
  ['getTable', { reason: 'somethingNew' }, 'somethingNew'],
  ['append', { message: 'Streaming insert is not allowed in the free tier' }, 'free tier'],
])('a refusal of %s with %j brings no advice to grant', async (call, fault, words) => {
  const rig = await createRig();
  rig.bigquery.intercept = ({ name }) =>
    name === call ? { code: 'PERMISSION_DENIED', ...fault } : undefined;
  rig.send([0]);
  const message = await expectProblem(rig.start(), 'RequestRefused');
  expect(message).toContain(words);
  expect(message).not.toContain('dataEditor');
});
