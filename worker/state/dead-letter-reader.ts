// Finds the letters in a dead-letter topic, each once: a worker that died while writing leaves repeats. A letter of
// several parts is not kept in memory on the way, but is read again by whoever wants its payload.
import type { TopicName } from '../../crds/names.ts';
import type { IggyClient, Message, PartitionInfo, PartitionName } from '../iggy/client.ts';
import { Cursor, partitionInfo, readToEnd } from './cursor.ts';
import {
  type DeadLetter,
  decodePart,
  type LetterPart,
  PART_BYTES,
  payloadOf,
  toLetter,
} from './dead-letter-format.ts';
import { EARLIEST, type Mark, markOf, partitionKey } from './position.ts';
import { includes, type Runs } from './runs.ts';
import { SeenLetters } from './seen-letters.ts';

/** The part that completed a letter, and that part's place in the dead-letter topic. */
export interface FoundLetter {
  readonly part: LetterPart;
  readonly mark: Mark;
}

/** The key is the same for all parts of a letter, and for their repeats. */
function keyOf(part: LetterPart): string {
  return `${part.consumer} ${partitionKey(part)} ${part.timestamp} ${part.offset} ${part.redrives}`;
}

/** A reader begins with the topic's first letter, since only the earlier letters show which are repeats. */
export class LetterReader {
  /** Whether the reader is of no more use: letters that it gave may be gone from the topic, or it has passed over some. */
  isStale = false;
  private readonly consumer: string;
  private readonly remembers: number;
  private readonly cursor: Cursor;
  /** The numbers of the parts that have come, for each letter that still lacks some. */
  private readonly unfinished = new Map<string, Set<number>>();
  private seen = new SeenLetters();

  /** A limit on the letters that it `remembers` bounds the memory, and can miss a repeat far from its original. */
  constructor(iggy: IggyClient, source: PartitionName, consumer: string, remembers = Infinity) {
    this.consumer = consumer;
    this.remembers = remembers;
    this.cursor = new Cursor(iggy, source, EARLIEST);
  }

  /** Gives the letters since the last call, which must have been read to its end. */
  async *read(partition: PartitionInfo): AsyncGenerator<FoundLetter> {
    for (let letters; (letters = await this.readPage(partition));) yield* letters;
  }

  /** Gives the letters that the next page completes, or undefined at the end. After a failure, call it again unless stale. */
  async readPage(partition: PartitionInfo): Promise<FoundLetter[] | undefined> {
    const { page, history } = await this.cursor.read(partition);
    this.isStale ||= history === 'changed';
    if (page.length === 0) return undefined;
    try {
      return Array.from(page, (message) => this.add(message)).filter((found) => found !== undefined);
    } catch (error) {
      this.isStale = true;
      throw error;
    } finally {
      page.release();
    }
  }

  private add(message: Message): FoundLetter | undefined {
    const part = decodePart(message);
    if (part?.consumer !== this.consumer || this.seen.isRepeat(part)) return undefined;

    const key = keyOf(part);
    const numbers = (this.unfinished.get(key) ?? new Set<number>()).add(part.part);
    if (numbers.size < part.parts) return void this.unfinished.set(key, numbers);
    this.unfinished.delete(key);
    if (this.seen.count >= this.remembers) this.seen = new SeenLetters();
    this.seen.note(part, message.timestamp);
    return { part, mark: markOf(message) };
  }
}

export async function* findLetters(
  iggy: IggyClient,
  source: PartitionName,
  consumer: string,
): AsyncGenerator<FoundLetter> {
  yield* new LetterReader(iggy, source, consumer).read(await partitionInfo(iggy, source));
}

/** Finds letters again that a LetterReader has found at these offsets, without reading all before them. */
export async function* findLettersAt(
  iggy: IggyClient,
  source: PartitionName,
  offsets: Runs,
): AsyncGenerator<FoundLetter> {
  for await (const message of readToEnd(iggy, source, { offset: BigInt(offsets[0]!) })) {
    const offset = Number(message.offset);
    const part = includes(offsets, offset) && decodePart(message);
    if (part) yield { part, mark: markOf(message) };
    if (offset + 1 >= offsets.at(-1)!) return;
  }
}

/**
 * Gives the letter with its whole payload, in memory of its own, or undefined if Iggy no longer has all its parts.
 * Those lie before the part that was found, usually right before.
 */
export async function loadLetter(
  iggy: IggyClient,
  source: PartitionName,
  found: FoundLetter,
): Promise<DeadLetter | undefined> {
  const { parts } = found.part;
  if (parts === 1) return toLetter(found.part);
  const payload = Buffer.alloc(parts * PART_BYTES);
  const sizes = new Map<number, number>();
  for (let to = found.mark.offset + 1n, back = parts; sizes.size < parts; to -= BigInt(back), back *= 2) {
    if (to <= 0n) return undefined;
    const from = { offset: to > back ? to - BigInt(back) : 0n };
    for await (const message of readToEnd(iggy, source, from, back)) {
      const part = decodePart(message);
      if (part && keyOf(part) === keyOf(found.part))
        sizes.set(part.part, payload.write(payloadOf(message), part.part * PART_BYTES, 'base64'));
      if (message.offset + 1n >= to) break;
    }
  }
  let end = 0;
  for (let part = 0; part < parts; part++)
    end += payload.copy(payload, end, part * PART_BYTES, part * PART_BYTES + sizes.get(part)!);
  return toLetter(found.part, payload.subarray(0, end));
}

export async function* readDeadLetters(
  iggy: IggyClient,
  topic: TopicName,
  consumer: string,
): AsyncGenerator<DeadLetter> {
  const source = { ...topic, partition: 0 };
  for await (const found of findLetters(iggy, source, consumer)) {
    const letter = await loadLetter(iggy, source, found);
    if (letter) yield letter;
  }
}
