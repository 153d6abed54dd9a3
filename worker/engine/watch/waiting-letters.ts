// Follows the dead letters that wait, reading each only once for as long as none stops waiting.
import { unlessNotFound } from '../../iggy/client.ts';
import { partitionInfo } from '../../state/cursor.ts';
import { type FoundLetter, LetterReader } from '../../state/dead-letter-reader.ts';
import type { Services } from '../services.ts';

export type LetterNeeds = Pick<Services, 'iggy' | 'redrives' | 'consumer'>;

const REMEMBERED_LETTERS = 200_000;

interface Reading {
  readonly revision: string;
  readonly reader: LetterReader;
  readonly isWaiting: (found: FoundLetter) => boolean;
  messageCount: bigint;
}

export class WaitingLetters {
  private readonly needs: LetterNeeds;
  private reading: Reading | undefined;

  constructor(needs: LetterNeeds) {
    this.needs = needs;
  }

  forget(): void {
    this.reading = undefined;
  }

  /** Gives the letters that are new since the last call, or else calls `onRestart` and gives them all. */
  async *news(onRestart = (): void => {}): AsyncGenerator<FoundLetter> {
    const { iggy, redrives, consumer } = this.needs;
    const { source } = redrives.place;
    const partition = await partitionInfo(iggy, source).catch(unlessNotFound);
    const revision = `${partition?.incarnation} ${redrives.revision}`;
    let { reading } = this;
    // A reading that is broken off has lost its place.
    this.forget();
    if (!partition) return onRestart();
    if (
      reading?.revision !== revision ||
      reading.reader.isStale ||
      partition.messageCount < reading.messageCount
    ) {
      const reader = new LetterReader(iggy, source, consumer, REMEMBERED_LETTERS);
      reading = { revision, reader, isWaiting: await redrives.waitingTest(), messageCount: 0n };
      onRestart();
    }
    if (partition.messageCount > reading.messageCount)
      for await (const found of reading.reader.read(partition)) if (reading.isWaiting(found)) yield found;
    this.reading = { ...reading, messageCount: partition.messageCount };
  }
}
