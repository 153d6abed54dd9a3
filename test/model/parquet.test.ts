// A crash between the objects of one draft, at each of their steps.
import { expect, test } from 'vitest';
import { PARQUET } from './world/files.ts';
import { ONCE, World } from './world/world.ts';

const DAYS = ['2027-01-13', '2027-01-14', '2027-01-15'];
const JSON_LINES = { s3: { format: 'jsonLines', schema: undefined, timeColumn: undefined }, rows: undefined };
const CHANGES = { 'the same spec': {}, 'other folders': { s3: { pathTemplate: 'new' } }, JSON: JSON_LINES };

/** Kills a worker when its nth upload has left, with the given fate, and lets a successor finish. */
async function crash(nth, fate, before, after) {
  const world = new World({ kind: 'S3Sink', spec: { ...ONCE, ...PARQUET } });
  world.send(
    0,
    Array.from({ length: 20 }, (_, id) => ({ at: DAYS[id % 3] })),
  );
  const doomed = world.start(before);
  let uploads = 0;
  world.fateOf = ({ name }) => (name === 'append' && ++uploads === nth ? (doomed.kill(), fate) : undefined);
  await world.reaches(() => doomed.link.isDead);
  await world.pass(500);
  world.start(after);
  await world.reaches(() => world.storedOffset(0) === 19);
  await world.pass(25_000);
  return { ids: world.store.ids.toSorted((a, b) => a - b), sent: world.sent.map(({ id }) => id) };
}

for (const fate of ['loseReply', 'fail', 'late']) {
  test.each(Object.keys(CHANGES))(
    `the second object meets ${fate}, and the successor has %s`,
    async (name) => {
      const { ids, sent } = await crash(2, fate, {}, CHANGES[name]);
      expect(ids).toEqual(sent);
    },
  );

  test(`a JSON object meets ${fate}, and the successor writes Parquet`, async () => {
    const { ids, sent } = await crash(1, fate, JSON_LINES, {});
    expect(ids).toEqual(sent);
  });
}

test('a redrive of some letters stores those once through a crash, and keeps those between them', async () => {
  const world = new World({ kind: 'S3Sink', spec: { ...ONCE, ...PARQUET } });
  world.send(
    0,
    Array.from({ length: 12 }, (_, id) =>
      id % 3 === 1 ? { at: 'never' } : { at: DAYS[id % 2], flaw: 'unfit' },
    ),
  );
  const worker = world.start();
  await world.reaches(() => world.storedOffset(0) === 11);
  world.store.takesAll = true;
  let uploads = 0;
  world.fateOf = ({ name }) =>
    name === 'append' && ++uploads === 1 ? (worker.kill(), 'loseReply') : undefined;
  void worker.redrives.request('some', { causes: ['malformedMessage'] });
  await world.reaches(() => worker.link.isDead);
  const next = world.start();
  await world.reaches(() => next.report().redrive?.finished);
  expect(world.store.ids.toSorted((a, b) => a - b)).toEqual([0, 2, 3, 5, 6, 8, 9, 11]);
  await world.pass(3000);
  const waiting = await world.finish(Array.fromAsync(next.redrives.waiting()));
  expect(waiting.map(({ part }) => Number(part.offset))).toEqual([1, 4, 7, 10]);
});
