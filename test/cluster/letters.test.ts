// The life of dead letters, and of a lag, as the status and `kubectl sluice` show them.
import { beforeAll, expect, test } from 'vitest';
import { clientFor } from '../iggy/support.ts';
import { eventually, openScene, STREAM, tableId } from './scene.ts';
import { NUMBERED } from './sequence.ts';

const scene = await openScene('letters');
const { iggy, bigquery, plugin } = scene;
const status = async (sink = 'orders') => (await scene.get(`bigquerysink/${sink}`)).status;
const widen = (...names: string[]) =>
  bigquery.alterTable(tableId('orders'), [...NUMBERED, ...names.map((name) => ({ name, type: 'STRING' }))]);
const stored = async () => (await bigquery.query('SELECT n FROM shop.orders ORDER BY n')).map(({ n }) => n);

beforeAll(async () => {
  await scene.createEnds('orders', NUMBERED);
  const junk = Array.from({ length: 60 }, () => 'x'.repeat(100_000));
  iggy.append(STREAM, 'orders', 0, ['{"n": 1, "colour": "red"}', '{"n": 2, "size": "L"}', ...junk]);
  await scene.install();
  await scene.apply(scene.sink('orders', { delivery: 'exactlyOnce', rejected: { table: 'rejected' } }));
});

test('the status counts the letters that wait, and a table lists them', async () => {
  await eventually(async () => (await status()).deadLetters).toEqual({
    waiting: 62,
    oldest: expect.any(String),
    causes: { malformedMessage: 60, unknownField: 2 },
  });
  await eventually(() =>
    bigquery.query('SELECT cause, count(*) AS letters FROM shop.rejected GROUP BY cause ORDER BY cause'),
  ).toEqual([
    { cause: 'malformedMessage', letters: '60' },
    { cause: 'unknownField', letters: '2' },
  ]);
});

test('letters are shown and discarded by cause and time, and their storage is given back', async () => {
  const letters = (...args: string[]) => plugin('dead-letters', 'orders', ...args);
  const shown = await letters('show', '--cause', 'unknownField', '--since', '1h');
  expect(shown.match(/^ {2}\{.*/gm)).toEqual(['  {"n": 1, "colour": "red"}', '  {"n": 2, "size": "L"}']);
  expect(await letters('discard', '--since', '2999-01-01T00:00:00Z')).toContain('no such dead letters');

  expect(await letters('discard', '--cause', 'malformedMessage')).toBe('Discarded 60 dead letters.\n');
  await eventually(async () => (await status()).deadLetters.causes).toEqual({ unknownField: 2 });
  const topic = `${(await status()).consumer}.dead-letters`;
  await eventually(() => iggy.messages(STREAM, topic, 0).length).toBeLessThan(30);
});

test('a redrive counts what it stores and rejects, and its id runs once', async () => {
  const runs = await scene.workerRuns('orders');
  await widen('colour');
  for (const [request, count] of [
    ['jan', 1],
    ['feb', 0],
  ]) {
    await scene.patch('orders', { rejected: { redrive: request } });
    await eventually(() => status()).toMatchObject({
      redrive: { request, finished: true, stored: count, rejected: 1 },
      deadLetters: { waiting: 1 },
    });
  }
  await scene.patch('orders', { rejected: { redrive: 'jan' } });
  await eventually(() => scene.kubectl('logs', '--selector=app.kubernetes.io/component=command')).toContain(
    'Redrive jan has been asked for before.',
  );
  expect(await stored()).toEqual(['1']);
  expect(await scene.workerRuns('orders')).toEqual(runs);
});

test('with retryOnSchemaChange, a new column lets a letter in, which has outlasted a restart', async () => {
  await scene.patch('orders', { rejected: { redrive: null, retryOnSchemaChange: true } });
  await eventually(() => status()).toMatchObject({
    workers: '1/1',
    rejected: 0,
    deadLetters: { waiting: 1 },
  });
  await widen('colour', 'size');
  // This makes the worker read the table now, and not at its next regular look.
  iggy.append(STREAM, 'orders', 0, ['{"n": 3, "size": "S"}']);
  await eventually(() => status()).toMatchObject({
    redrive: { request: expect.stringContaining('schema change'), finished: true, stored: 1 },
    deadLetters: { waiting: 0 },
  });
  expect(await stored()).toEqual(['1', '2', '3']);
});

test('a lag has its age, and a warning before retention takes its messages', async () => {
  const topic = { stream: STREAM, topic: 'brief' };
  await clientFor(iggy.url).createTopic(topic, { partitions: 1, expiryMicros: 8_000_000n });
  await bigquery.createTable(tableId('brief'), NUMBERED);
  iggy.append(STREAM, 'brief', 0, ['{"n": 1, "colour": "red"}', '{"n": 2}']);
  const sentAt = Date.now();
  await scene.apply(scene.sink('brief', { rejected: { action: 'halt' } }));
  await eventually(async () => (await scene.condition('brief', 'Degraded'))?.reason).toBe('RetentionNear');
  await eventually(async () => (await status('brief')).lagSeconds).toBeGreaterThanOrEqual(6);
  expect((await status('brief')).lagSeconds).toBeLessThan((Date.now() - sentAt) / 1000 + 1);

  await scene.patch('brief', { rejected: { action: 'drop' } });
  await eventually(() => status('brief')).toMatchObject({ lag: 0, lagSeconds: 0 });
  expect(JSON.stringify((await status('brief')).conditions)).not.toContain('Unread messages');
});
