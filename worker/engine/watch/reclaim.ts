// Gives back the storage of dead letters that have been redriven or discarded. Two things each keep a waiting letter
// safe: the number of segments that is asked for, and the stored offset, past which Iggy removes nothing.
import { isIggyError, unlessNotFound } from '../../iggy/client.ts';
import { readToEnd } from '../../state/cursor.ts';
import { decodePart } from '../../state/dead-letter-format.ts';
import { EARLIEST, isAhead, partitionKey, type Position } from '../../state/position.ts';
import { SeenLetters } from '../../state/seen-letters.ts';
import { unpackPendingLetters } from '../../state/pending-letters.ts';
import type { Services } from '../services.ts';

type Needs = Pick<
  Services,
  'iggy' | 'redrives' | 'checkpoints' | 'consumer' | 'unusedLetterConsumer' | 'problems' | 'clock'
>;

/** More than a letter takes in Iggy's files beyond its payload. */
const OVERHEAD_BYTES = 400;
const AGAIN_MS = 10 * 60_000;

/** Gives the topic's size from the first message that has to stay. */
async function bytesToKeep(
  { iggy, redrives, checkpoints, consumer }: Needs,
  position: Position,
): Promise<number> {
  const owns = redrives.ownership();
  const pending = new Map(
    Object.entries(checkpoints.state.partitions).map(([key, last]) => [key, unpackPendingLetters(last.owed)]),
  );
  const handled = new SeenLetters();
  let bytes = 0;
  for await (const message of readToEnd(iggy, redrives.place.source, EARLIEST)) {
    const part = decodePart(message);
    const isOwn = part?.consumer === consumer && owns(part.topic);
    // A handled letter is all that shows another, written or still to be written, to be its repeat.
    if (isOwn && isAhead(message, position) && handled.isRepeat(part)) return Infinity;
    const isDone =
      isOwn && !isAhead(message, position) && !pending.get(partitionKey(part))?.has(Number(part.offset));
    if (isDone && bytes === 0) handled.note(part, message.timestamp);
    else bytes += message.payload.length + OVERHEAD_BYTES;
  }
  return bytes;
}

async function reclaim(needs: Needs): Promise<void> {
  const { iggy, redrives, unusedLetterConsumer } = needs;
  const { source } = redrives.place;
  const { partitions: [partition] = [], segmentBytes } =
    (await iggy.getTopic(source).catch(unlessNotFound)) ?? {};
  if (!segmentBytes || !partition || partition.segments < 2) return;
  const { position } = await redrives.progress();
  const count = partition.segments - 1 - Math.ceil((await bytesToKeep(needs, position)) / segmentBytes);
  if (count < 1) return;
  if (unusedLetterConsumer) await iggy.deleteOffset(unusedLetterConsumer, source);
  await iggy.deleteSegments(source, count);
}

/** Gives one check, which the caller repeats. */
export function reclaimLetters(needs: Needs): () => Promise<void> {
  const { iggy, redrives, problems, clock } = needs;
  let last = { offset: -1n, at: 0 };
  return async () => {
    if (!redrives.through || (await redrives.isUnderWay())) return;
    const offset = await iggy.getOffset(redrives.place.consumer, redrives.place.source);
    if (offset === undefined || (offset === last.offset && clock.now() - last.at < AGAIN_MS)) return;
    await reclaim(needs).then(
      () => problems.clear(reclaim),
      (error: unknown) => {
        if (!isIggyError(error, 'forbidden')) throw error;
        problems.post(reclaim, 'notice', [{ reason: 'LettersNotReclaimed', message: error.message }]);
      },
    );
    last = { offset, at: clock.now() };
  };
}
