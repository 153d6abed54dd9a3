// The fixtures are what release 0.1 left in Iggy and in the store, byte for byte. Add cases; edit none.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { textHeader } from '../../worker/iggy/headers.ts';
import { CHECKPOINTS, World } from './world/world.ts';

function restore(name, kind = 'BigQuerySink') {
  const file = new URL(`../fixtures/release-0.1/${name}.json`, import.meta.url);
  const { topics, visibleIds, streams, objects } = JSON.parse(readFileSync(file, 'utf8'));
  const world = new World({ kind, spec: { delivery: 'exactlyOnce' } });
  const { iggy, store } = world;
  for (const [topic, { storedOffset, messages }] of Object.entries(topics)) {
    const source = { stream: 'shop', topic, partition: 0 };
    iggy.create(topic, 1);
    Object.assign(iggy.partition(source), {
      createdAt: 0n,
      end: BigInt(messages.length),
      offsets: new Map(storedOffset === undefined ? [] : [['sink', BigInt(storedOffset)]]),
      messages: messages.map(({ timestamp, id, headers, payload }, offset) => ({
        source,
        offset: BigInt(offset),
        timestamp: BigInt(timestamp),
        originTimestamp: 0n,
        id,
        headers: Object.entries(headers).map(([key, value]) => textHeader(key, value)),
        payload: Buffer.from(payload, 'base64'),
      })),
    });
  }
  world.sent.length = topics.orders.messages.length;
  store.ids = visibleIds;
  store.objects = new Map(Object.entries(objects));
  for (const { name, flushed, hiddenIds } of streams)
    store.streams.set(name, { flushed, ids: [...Array.from({ length: flushed }), ...hiddenIds] });
  return world;
}

/** Runs a worker until it has also stored one new message, and gives the ids that became visible. */
async function goOn(world, changes) {
  const before = world.store.ids.length;
  world.send(0, [{}]);
  const worker = world.start(changes);
  await world.pass(10_000);
  expect(world.storedOffset(0)).toBe(world.sent.length - 1);
  expect(worker.report()).toMatchObject({ state: 'running', lag: 0 });
  return world.store.ids.slice(before).sort((a, b) => a - b);
}

test('a flush and a dead letter that were still to be done are done, once', async () => {
  const world = restore('killed-before-flush');
  const records = world.iggy.topics.get(CHECKPOINTS)[0].messages;
  expect(records.map(({ payload }) => JSON.parse(gunzipSync(payload)).type)).toContain('snapshot');
  expect(world.letters()).toEqual(new Set([3]));
  // The rejection stands, though the message would fit now.
  world.store.takesAll = true;
  expect(await goOn(world)).toEqual([6, 7, 9, 10, 11, 12]);
  expect(world.letters()).toEqual(new Set([3, 8]));
  expect([...world.reported]).toEqual([]);
});

test('if that stream is gone, its messages are stored again', async () => {
  const world = restore('killed-before-flush');
  for (const stream of world.store.streams.values()) stream.death = 'NOT_FOUND';
  expect(await goOn(world)).toEqual([6, 7, 9, 10, 11, 12]);
  expect(world.letters()).toEqual(new Set([3, 8]));
  expect(world.reported).toContain('PossibleDuplicates');
});

test('offsets that were set back hold', async () => {
  expect(await goOn(restore('offsets-set'))).toEqual([7, 8, 9, 10]);
});

test('a redrive that was asked for runs, and one that has finished does not run again', async () => {
  const world = restore('redrive');
  world.store.takesAll = true;
  expect(world.letters()).toEqual(new Set([1, 3, 6]));
  expect(await goOn(world, { rejected: { redrive: 'first' } })).toEqual([6, 8]);
});

test('an object that no checkpoint knows of is recognised by its name and metadata', async () => {
  const world = restore('killed-in-upload', 'S3Sink');
  expect([world.storedOffset(0), world.store.ids.length]).toEqual([9, 20]);
  expect(await goOn(world)).toEqual([20, 21, 22, 23, 24]);
});
