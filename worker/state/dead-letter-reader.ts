// Reads a dead-letter topic as whole letters, each once: a worker that died while writing leaves repeats.
import type { TopicName } from '../../crds/names.ts';
import type { IggyClient, Message, PartitionInfo, PartitionName } from '../iggy/client.ts';
import { release } from '../runtime/release.ts';
import { Cursor, partitionInfo, readToEnd } from './cursor.ts';
import { type DeadLetter, decodePart, joinParts, type LetterPart } from './dead-letter-format.ts';
import { EARLIEST, type Mark, markOf, partitionKey } from './position.ts';
import type { Rejection } from './rejection.ts';
import { includes, type Runs } from './runs.ts';
import { SeenLetters } from './seen-letters.ts';

export interface FoundLetter {
  readonly letter: DeadLetter;
  /** The place in the dead-letter topic of the part that completed it. */
  readonly mark: Mark;
}

export interface ReaderOptions {
  /** The other letters come with an empty payload. */
  readonly wantsPayload?: (rejection: Rejection) => boolean;
  /** Bounds the memory, at the price of missing a repeat that is far from its original. */
  readonly remembers?: number;
}

const NO_BYTES = Buffer.alloc(0);

/** The payloads of a letter's parts, by their numbers. */
type Pieces = Map<number, Buffer>;

/** The same for all parts of a letter, and for their repeats. */
function keyOf(part: LetterPart): string {
  return `${part.consumer} ${partitionKey(part)} ${part.timestamp} ${part.offset} ${part.redrives}`;
}

/** It frees each piece once that is copied, so a large letter is not in memory twice. */
function join(last: LetterPart, pieces: Pieces): DeadLetter {
  const inOrder = [...pieces].sort(([a], [b]) => a - b).map(([, piece]) => piece);
  const payload = Buffer.allocUnsafe(inOrder.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  for (const piece of inOrder) {
    end += piece.copy(payload, end);
    release(piece);
  }
  return joinParts(last, payload);
}

/** It begins with the first letter, since only that shows which are repeats. */
export class LetterReader {
  /** Whether it is of no more use: letters that it gave may be gone from the topic, or it has passed over some. */
  isStale = false;
  private readonly consumer: string;
  private readonly options: ReaderOptions;
  private readonly cursor: Cursor;
  private readonly unfinished = new Map<string, Pieces>();
  private seen = new SeenLetters();

  constructor(iggy: IggyClient, source: PartitionName, consumer: string, options: ReaderOptions = {}) {
    this.consumer = consumer;
    this.options = options;
    this.cursor = new Cursor(iggy, source, EARLIEST);
  }

  /** The letters since the last call, which must have been read to its end. */
  async *read(partition: PartitionInfo): AsyncGenerator<FoundLetter> {
    for (let letters; (letters = await this.readPage(partition));) yield* letters;
  }

  /** The letters that the next page completes, or undefined at the end. After a failure, call it again unless stale. */
  async readPage(partition: PartitionInfo): Promise<FoundLetter[] | undefined> {
    const { page, history } = await this.cursor.read(partition);
    this.isStale ||= history === 'changed';
    if (page.length === 0) return undefined;
    try {
      return [...page].flatMap((message) => {
        const letter = this.add(message);
        return letter ? { letter, mark: markOf(message) } : [];
      });
    } catch (error) {
      this.isStale = true;
      throw error;
    } finally {
      page.release();
    }
  }

  private add(message: Message): DeadLetter | undefined {
    const { wantsPayload = () => true, remembers = Infinity } = this.options;
    const part = decodePart(message);
    if (part?.consumer !== this.consumer || this.seen.isRepeat(part)) return undefined;

    const key = keyOf(part);
    const pieces = this.unfinished.get(key) ?? new Map<number, Buffer>();
    const isWanted = wantsPayload(part);
    if (!isWanted) release(part.payload);
    pieces.set(part.part, isWanted ? part.payload : NO_BYTES);
    if (pieces.size < part.parts) return void this.unfinished.set(key, pieces);
    this.unfinished.delete(key);
    if (this.seen.count >= remembers) this.seen = new SeenLetters();
    this.seen.note(part, message.timestamp);
    return join(part, pieces);
  }
}

export async function* readDeadLetters(
  iggy: IggyClient,
  topic: TopicName,
  consumer: string,
  options?: ReaderOptions,
): AsyncGenerator<FoundLetter> {
  const source = { ...topic, partition: 0 };
  yield* new LetterReader(iggy, source, consumer, options).read(await partitionInfo(iggy, source));
}

/** The letter that the part at an offset completes. Its other parts lie before it, usually right before. */
async function letterEndingWith(
  iggy: IggyClient,
  source: PartitionName,
  last: LetterPart,
  offset: bigint,
): Promise<DeadLetter | undefined> {
  const pieces: Pieces = new Map([[last.part, last.payload]]);
  for (let to = offset, back = BigInt(last.parts); pieces.size < last.parts; to -= back, back *= 2n) {
    if (to <= 0n) return undefined;
    for await (const message of readToEnd(iggy, source, { offset: to > back ? to - back : 0n })) {
      if (message.offset >= to) break;
      const part = decodePart(message);
      if (part && keyOf(part) === keyOf(last)) pieces.set(part.part, part.payload);
    }
  }
  return join(last, pieces);
}

/** Reads letters again that a LetterReader has found at these offsets, without reading all before them. */
export async function* rereadLetters(
  iggy: IggyClient,
  source: PartitionName,
  offsets: Runs,
): AsyncGenerator<FoundLetter> {
  for await (const message of readToEnd(iggy, source, { offset: BigInt(offsets[0]!) })) {
    const offset = Number(message.offset);
    const part = includes(offsets, offset) && decodePart(message);
    const letter = part && (await letterEndingWith(iggy, source, part, message.offset));
    if (letter) yield { letter, mark: markOf(message) };
    if (offset + 1 >= offsets.at(-1)!) return;
  }
}
