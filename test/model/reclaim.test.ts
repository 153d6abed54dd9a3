// When a worker asks Iggy to remove the segments of dead letters that have been dealt with.
import { expect, test, vi } from 'vitest';
import { IggyError } from '../../worker/iggy/client.ts';
import { LETTERS, many, ONCE, running } from './world/world.ts';

/** A sink with three dead letters, in a topic that is said to have so many segments of 1,000 bytes. */
async function withSegments(segments, size = { segmentBytes: 1000 }) {
  const { world, worker, store } = await running({ spec: ONCE, messages: many(3, { flaw: 'unfit' }) });
  const { getTopic } = worker.iggy;
  worker.iggy.getTopic = async (name) => {
    const topic = await getTopic(name);
    const partitions = topic.partitions.map((partition) => ({ ...partition, segments }));
    return { ...topic, partitions, ...size };
  };
  const deleteSegments = (worker.iggy.deleteSegments = vi.fn<() => Promise<void>>(async () => {}));
  const redrive = async () => {
    await world.finish(worker.redrives.request());
    await world.pass(60_000);
    return deleteSegments.mock.calls.map(([, count]) => count);
  };
  return { world, worker, store, deleteSegments, redrive };
}

test('all but the newest segment go, once', async () => {
  const { store, redrive } = await withSegments(5);
  store.takesAll = true;
  expect(await redrive()).toEqual([4]);
});

test('nothing goes while the letters that still wait may fill the segments', async () => {
  expect(await (await withSegments(3)).redrive()).toEqual([]);
});

test('nothing goes where Iggy does not say how large a segment is', async () => {
  const { store, redrive } = await withSegments(5, {});
  store.takesAll = true;
  expect(await redrive()).toEqual([]);
});

test('nothing goes while a redrive is under way', async () => {
  const { world, worker, store, redrive } = await withSegments(50);
  world.send(0, [{ flaw: 'unfit', table: 'b' }]);
  await world.reaches(() => worker.report().deadLetters?.waiting === 4);
  store.takesAll = true;
  store.troubles.set('b', 'forbidden');
  expect(await redrive()).toEqual([]);
});

test('a letter stays while it is all that shows a later one to be its repeat', async () => {
  const { world, worker, store, deleteSegments } = await withSegments(50);
  store.takesAll = true;
  await world.finish(worker.redrives.request());
  const [first] = world.iggy.topics.get(LETTERS)[0].messages;
  world.iggy.append(first.source, [first]);
  await world.pass(60_000);
  expect([store.ids.length, deleteSegments.mock.calls]).toEqual([3, []]);
});

test('a removal that meets an outage is tried again, and is no missing grant', async () => {
  const { world, store, deleteSegments, redrive } = await withSegments(5);
  store.takesAll = true;
  deleteSegments.mockRejectedValueOnce(new IggyError('unavailable', 'Iggy does not answer.'));
  expect([await redrive(), world.reported.has('LettersNotReclaimed')]).toEqual([[4, 4], false]);
});
