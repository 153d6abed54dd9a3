// Iggy's own poll by time is only a hint: 0.8 may start before that time, or in the middle of the messages that
// share it, and may then leave messages out. Polls by offset are exact, so they settle where a time begins.
import type { MessageMark, PollFrom } from './client.ts';
import { MalformedReply } from './transport.ts';

/** Returns an offset from which a poll gives the first message at or past the time, or undefined if there is none. */
export async function offsetAtTime(
  timestamp: bigint,
  pollOne: (from: PollFrom) => Promise<MessageMark | undefined>,
): Promise<bigint | undefined> {
  if (timestamp <= 0n) return 0n;
  const hint = await pollOne({ timestamp });
  const lateEnough = hint !== undefined && hint.timestamp >= timestamp ? hint : await pollOne('last');
  if (lateEnough === undefined || lateEnough.timestamp < timestamp) return undefined;

  let low = 0n;
  let high = lateEnough.offset;
  // The first probe ends the search if the hint was right.
  for (let probe = high - 1n; low < high; probe = (low + high) / 2n) {
    const found = await pollOne({ offset: probe });
    if (found === undefined) throw new MalformedReply('it lacks messages that the partition has just shown');
    if (found.timestamp >= timestamp) high = probe;
    else low = (found.offset > probe ? found.offset : probe) + 1n;
  }
  return low;
}
