// How a cursor goes on when the last message that it read is no longer where it was.
import { expect, test } from 'vitest';
import { Cursor, partitionInfo } from '../../worker/state/cursor.ts';
import { EARLIEST, isAhead, positionAtTime } from '../../worker/state/position.ts';
import { Link } from './world/link.ts';
import { many, orders, World } from './world/world.ts';

const SOURCE = orders(0);

/** A cursor that has read three messages. */
async function afterThree() {
  const world = new World();
  const iggy = world.iggy.client(new Link(world));
  const cursor = new Cursor(iggy, SOURCE, EARLIEST);
  const read = async () => {
    const { page, history } = await world.finish(
      partitionInfo(iggy, SOURCE).then((info) => cursor.read(info)),
    );
    return [history, Array.from(page, ({ offset }) => Number(offset))];
  };
  await world.pass(1000);
  world.send(0, many(3));
  expect(await read()).toEqual(['same', [0, 1, 2]]);
  return { world, iggy, cursor, read, messages: world.iggy.partition(SOURCE).messages };
}

test('after retention it reads on, and does not claim to know the history', async () => {
  const { world, read, messages } = await afterThree();
  world.send(0, many(2));
  messages.splice(0, 3);
  expect(await read()).toEqual(['unknown', [3, 4]]);
});

test('after retention it skips no message that is older by a clock that was set back', async () => {
  const { world, read, messages } = await afterThree();
  world.send(0, many(2));
  messages.splice(0, 3);
  messages[0].timestamp -= 500_000n;
  expect(await read()).toEqual(['unknown', [3, 4]]);
});

test('it starts again when its offset means another message, older by a clock that was set back', async () => {
  const { read, messages } = await afterThree();
  for (const message of messages) Object.assign(message, { id: '9', timestamp: message.timestamp - 1000n });
  expect(await read()).toEqual(['changed', [0, 1, 2]]);
});

test('a lost tail is a change of history once, and not at every poll', async () => {
  const { world, read } = await afterThree();
  world.iggy.loseTail(SOURCE, 2);
  expect([await read(), await read()]).toEqual([
    ['changed', []],
    ['unknown', []],
  ]);
});

test('it reads nothing again before a change of history has been looked into', async () => {
  const { world, cursor } = await afterThree();
  world.iggy.loseTail(SOURCE, 2);
  expect(await world.finish(cursor.reread(0, 3))).toBeUndefined();
});

test('a poll that looks empty before a message that stands is a failure, and no gap', async () => {
  const { world, iggy, cursor } = await afterThree();
  const { poll } = iggy;
  iggy.poll = (source, _from, limit) => poll(source, { offset: 99n }, limit);
  await expect(world.finish(cursor.reread(0, 3))).rejects.toThrow('more messages');
});

test('a partition that its topic lacks is not found', async () => {
  const { world, iggy } = await afterThree();
  await expect(world.finish(partitionInfo(iggy, orders(1)))).rejects.toMatchObject({ kind: 'notFound' });
});

test('a position at a time has the messages from that time on ahead', () => {
  const marks = [4n, 5n].map((timestamp) => ({ offset: 0n, timestamp, id: '1' }));
  expect(marks.map((mark) => isAhead(mark, { timestamp: 5n }))).toEqual([false, true]);
});

test('a date that does not exist is no position', () => {
  expect(positionAtTime('2027-02-30T00:00:00Z')).toBeUndefined();
});
