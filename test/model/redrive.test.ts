// Which letters a redrive feeds to the sink together, and in what order.
import { expect, test } from 'vitest';
import { sleep } from './world/link.ts';
import { LETTERS, ONCE, running } from './world/world.ts';

/** A running sink with one dead letter from each of two partitions. */
async function withTwoLetters() {
  const { world, worker, store } = await running({
    spec: ONCE,
    partitions: 2,
    messages: [{ flaw: 'unfit' }],
  });
  world.send(1, [{ flaw: 'unfit' }]);
  await world.reaches(() => worker.report().deadLetters?.waiting === 2);
  const letters = () => world.iggy.topics.get(LETTERS)[0].messages.map(({ payload }) => JSON.parse(payload));
  return { world, worker, store, letters };
}

test('a message that is rejected again keeps its own partition', async () => {
  const { world, worker, letters } = await withTwoLetters();
  await world.finish(worker.redrives.request('now'));
  await world.pass(10_000);
  const again = letters().filter(({ redrives }) => redrives === 1);
  expect(again.map(({ partition }) => partition).toSorted()).toEqual([0, 1]);
});

test('a letter that is newer than the request is left where it is', async () => {
  const { world, worker, store, letters } = await withTwoLetters();
  await worker.stop();
  const other = world.start({}, { index: 1, count: 2 });
  await world.finish(other.redrives.request('now'));
  other.kill();
  const [, second] = world.iggy.topics.get(LETTERS)[0].messages;
  const newer = JSON.stringify({ ...JSON.parse(second.payload), offset: '7' });
  world.iggy.append(second.source, [{ ...second, payload: newer }]);
  store.takesAll = true;
  const next = world.start();
  await world.pass(15_000);
  expect([store.ids.toSorted(), letters().length, next.report().deadLetters.waiting]).toEqual([[0, 1], 3, 1]);
});

test('a letter whose stream is lost while the last due letter is routed is read again', async () => {
  const { world, worker, store } = await withTwoLetters();
  store.takesAll = true;
  store.troubles.set('a', 'forbidden');
  await world.finish(worker.redrives.request('now'));
  await world.pass(10_000);

  const { route } = worker.destination;
  let hasStruck = false;
  worker.destination.route = async (slice) => {
    if (slice.page.source.partition === 1 && !hasStruck) {
      hasStruck = true;
      for (const stream of store.streams.values()) stream.death = 'NOT_FOUND';
      await sleep(4000);
    }
    return route(slice);
  };
  store.troubles.clear();
  await world.pass(60_000);
  expect([hasStruck, store.ids.toSorted()]).toEqual([true, [0, 1]]);
});

test('a discard that no worker has carried out yet spares a newer letter, and passes over what is no letter', async () => {
  const { world, worker } = await withTwoLetters();
  await worker.stop();
  const { redrives } = world.start({}, { index: 1, count: 2 });
  await world.finish(redrives.request(undefined, { discards: true }));
  const [, second] = world.iggy.topics.get(LETTERS)[0].messages;
  const newer = JSON.stringify({ ...JSON.parse(second.payload), offset: '7' });
  world.iggy.append(second.source, [{ payload: 'hello' }, { ...second, payload: newer }]);
  const waiting = await world.finish(Array.fromAsync(redrives.waiting()));
  expect(waiting.map(({ part }) => part.offset)).toEqual([7n]);
});
