// Before 0.10, only a poll's count bounds the reply that Iggy builds in memory.
import { expect, test } from 'vitest';
import { PollSize } from '../../worker/state/poll-size.ts';

const STORED_OVERHEAD = 64;
const sum = (sizes) => sizes.reduce((total, size) => total + size, 0);
const repeated = (count, size) => Array(count).fill(size);

/** The payload bytes of each poll, where each burst of messages arrives once the one before it has been read. */
function polls(...bursts) {
  const size = new PollSize(10_000);
  const partition = { bytes: 0, messageCount: 0n };
  const replies = [];
  for (const burst of bursts) {
    partition.bytes += sum(burst) + burst.length * STORED_OVERHEAD;
    partition.messageCount += BigInt(burst.length);
    for (let read = 0; read < burst.length;) {
      const taken = burst.slice(read, read + size.countFor(partition, burst.length - read));
      replies.push(sum(taken));
      read += taken.length;
      size.note(
        { length: taken.length, payloadStart: () => 0, payloadEnd: () => sum(taken) },
        burst.length - read,
      );
    }
  }
  return replies;
}

const LARGE = repeated(600, 1e6);

test.each([
  ['after the sink has caught up', [repeated(100_000, 100), LARGE]],
  ['behind a short backlog', [[...repeated(20_000, 100), ...LARGE]]],
  ['behind a long backlog', [[...repeated(1_000_000, 100), ...LARGE]]],
])('600 messages of 1 MB that follow small ones, %s, come a few at a time', (_when, bursts) => {
  expect(Math.max(...polls(...bursts))).toBeLessThan(16e6);
});

test('small messages come by the thousand', () => {
  expect(polls(repeated(1_000_000, 100)).length).toBeLessThan(120);
});

test('messages that are read again do not hide the large ones ahead', () => {
  const size = new PollSize(10_000);
  const partition = { bytes: 600e6, messageCount: 600n };
  const before = size.countFor(partition, 600);
  for (const bytes of [590e6, 800]) size.note({ length: 8, payloadStart: () => 0, payloadEnd: () => bytes });
  expect(size.countFor(partition, 600)).toBe(before);
});
