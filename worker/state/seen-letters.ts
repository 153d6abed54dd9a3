// Tells a repeated dead letter from a new one. A worker that died while writing leaves repeats, and so does a replay.
// There can be millions of letters, so all that is known of them is kept compressed, but for one block a partition.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { LetterPart } from './dead-letter-format.ts';
import { partitionKey } from './position.ts';
import { fromSteps, toSteps } from './runs.ts';

const BLOCK_LETTERS = 256;

/** The latest letter of each message, in the order of the messages' times and offsets. */
type Columns = [times: number[], offsets: number[], redrives: number[], writtenAt: number[]];

interface Block {
  /** The time and the offset are those of the block's first message. */
  readonly time: number;
  readonly offset: number;
  /** The bytes are kept as text, since each Buffer from zlib keeps 16 KiB alive. */
  packed: string;
}

function pack(columns: readonly number[][]): string {
  return deflateRawSync(JSON.stringify(columns.map(toSteps))).toString('latin1');
}

function unpack(packed: string): Columns {
  return JSON.parse(inflateRawSync(Buffer.from(packed, 'latin1')).toString()).map(fromSteps);
}

/** How many of the first `length` indexes pass a test that holds only for leading ones. */
function countLeading(length: number, holds: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The letters of one partition. They arrive almost in order, so the open block seldom changes. */
class Origins {
  private readonly blocks: Block[] = [{ time: -Infinity, offset: 0, packed: '' }];
  private open = 0;
  private columns: Columns = [[], [], [], []];

  isRepeat(part: LetterPart): boolean {
    const { index, isKnown } = this.find(part);
    const [, , redrives, writtenAt] = this.columns;
    return isKnown && part.redrives <= redrives[index]! && writtenAt[index]! > (part.redrivenAtReplay ?? 0);
  }

  note(part: LetterPart, writtenAt: bigint): void {
    const { index, isKnown } = this.find(part);
    const { blocks, columns } = this;
    [part.timestamp, part.offset, part.redrives, writtenAt].forEach((value, column) =>
      columns[column]!.splice(index, isKnown ? 1 : 0, Number(value)),
    );
    const [times, offsets] = columns;
    if (times.length < 2 * BLOCK_LETTERS) return;
    blocks[this.open]!.packed = pack(columns.map((column) => column.splice(0, BLOCK_LETTERS)));
    blocks.splice(++this.open, 0, { time: times[0]!, offset: offsets[0]!, packed: '' });
  }

  /** Opens the block that the message belongs in, and gives its place there. */
  private find(part: LetterPart): { index: number; isKnown: boolean } {
    const { blocks } = this;
    const [time, offset] = [Number(part.timestamp), Number(part.offset)];
    const block =
      countLeading(blocks.length, (at) => (blocks[at]!.time - time || blocks[at]!.offset - offset) <= 0) - 1;
    if (block !== this.open) {
      blocks[this.open]!.packed = pack(this.columns);
      this.columns = unpack(blocks[block]!.packed);
      this.open = block;
    }
    const [times, offsets] = this.columns;
    const index = countLeading(times.length, (at) => (times[at]! - time || offsets[at]! - offset) < 0);
    return { index, isKnown: times[index] === time && offsets[index] === offset };
  }
}

export class SeenLetters {
  count = 0;
  private readonly byPartition = new Map<string, Origins>();

  isRepeat(part: LetterPart): boolean {
    return this.byPartition.get(partitionKey(part))?.isRepeat(part) ?? false;
  }

  note(part: LetterPart, writtenAt: bigint): void {
    const origins = this.byPartition.get(partitionKey(part)) ?? new Origins();
    this.byPartition.set(partitionKey(part), origins);
    origins.note(part, writtenAt);
    this.count++;
  }
}
