import { expect, test } from 'vitest';
import { SeenLetters } from '../../worker/state/seen-letters.ts';
import { seeded } from '../chaos/random.ts';

test.each([1, 2, 3])('repeats are told as a plain map would tell them, in any order (seed %i)', (seed) => {
  const random = seeded(seed, 'letters');
  const [seen, latest] = [new SeenLetters(), new Map()];
  const mistakes = [];
  for (let at = 0, offset = 0; at < 30_000; at++) {
    offset = random.below(100) === 0 ? random.below(5000) : offset + random.below(3);
    const [partition, history, redrives] = [random.below(2), Number(random.below(50) === 0), random.below(3)];
    const writtenAt = BigInt(1.8e15 + at);
    const part: any = {
      stream: 'shop',
      topic: 'orders',
      partition,
      offset: BigInt(offset),
      timestamp: BigInt(1.7e15 + history * 1e9 + (offset >> 3)),
      redrives,
      redrivenAtReplay: random.below(4) === 0 ? writtenAt - BigInt(random.below(10_000)) : undefined,
    };
    const key = `${partition} ${history} ${offset}`;
    const last = latest.get(key);
    const isRepeat =
      Boolean(last) && redrives <= last.redrives && last.writtenAt > (part.redrivenAtReplay ?? 0);
    if (seen.isRepeat(part) !== isRepeat) mistakes.push(at);
    if (isRepeat) continue;
    seen.note(part, writtenAt);
    latest.set(key, { redrives, writtenAt });
  }
  expect(mistakes).toEqual([]);
});
