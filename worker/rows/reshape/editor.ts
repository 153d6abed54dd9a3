// An Editor copies a value without what is dropped, and with hashes in place of what is hashed. Only the copy is
// scanned, so nothing that follows can store or mention the originals.
import { createHmac } from 'node:crypto';
import { ASCII } from '../../runtime/ascii.ts';
import { keepScratch, type Span } from '../cells/field.ts';
import { enclose, writeComma } from '../cells/json-text.ts';
import { copy, Full, MAX_MESSAGE_BYTES, memory, SCRATCH } from '../cells/memory.ts';
import { Refusal } from '../cells/refusal.ts';
import { countElements, skipAny, skipSpace, stringAt, typeAt } from '../scan/json.ts';
import type { Match } from './finder.ts';
import { pathKeys, type PathNode } from './path-tree.ts';

const { view, bytes } = memory;

const { COMMA, OPEN_ARRAY, OPEN_OBJECT } = ASCII;

const TOO_LONG = new Full(`With its hashes, a row passes the limit of ${MAX_MESSAGE_BYTES} bytes (9 MiB).`);
const JSON_TEXT = new Refusal(
  'invalidValue',
  null,
  'A string holds JSON text where rows.drop or a hashed column expects an object or an array, so its values would be stored as they are. Send it as JSON, or drop the whole string.',
);

const TWO_SPELLINGS = new Refusal(
  'invalidValue',
  null,
  'An object has a key of rows.drop, and that key in another spelling too, which may be a field to keep. Add the other spelling to rows.drop, or read it with `from` in rows.columns.',
);

export interface Edited extends Span {
  /** These are the positions of `Found.reads` in the copy. */
  readonly reads: readonly number[];
}

function looksLikeJson(text: string): boolean {
  return ['{}', '[]'].includes(text.slice(0, 1) + text.slice(-1));
}

/** Takes the members of one object. Such keys as `e` and `E` may well be two fields, so neither is guessed at. */
function checkSpellings(members: ReadonlySet<PathNode>): void {
  const exact = [...members].flatMap(({ exactDrops }) => exactDrops);
  for (const { looseDrops } of members) if (looseDrops.some((id) => exact.includes(id))) throw TWO_SPELLINGS;
}

export class Editor {
  /** This has the HMAC key of each hashed column, by the column's name. */
  keys: ReadonlyMap<string, Buffer> | undefined;
  private to = SCRATCH;
  private reads: number[] = [];

  /** The value must have been checked. Throws a Refusal or a Full. */
  edit({ start, node }: Match): Edited {
    this.to = SCRATCH;
    this.reads = [];
    this.value(start, node);
    view.setUint8(this.to, 0);
    const kept = keepScratch(this.to + 1);
    const reads = node.isRead ? [SCRATCH, this.to] : this.reads;
    return { start: kept.start, end: kept.end - 1, reads: reads.map((at) => at - SCRATCH + kept.start) };
  }

  /** Returns the HMAC-SHA-256 of a text, in hex. */
  hash(column: string, text: string | Buffer): string {
    return createHmac('sha256', this.keys!.get(column)!).update(text).digest('hex');
  }

  private value(at: number, node: PathNode): number {
    const { to } = this;
    const first = view.getUint8(at);
    const isHashed = node.hashedAs !== undefined;
    const hasPaths = node.editsBelow || node.findsBelow;
    const descends =
      first === OPEN_ARRAY ? hasPaths || isHashed : first === OPEN_OBJECT && hasPaths && !isHashed;
    const end = descends ? this.container(at, node, first) : this.whole(at, node);
    if (node.beginsRead) this.reads.push(to, this.to);
    return end;
  }

  private whole(at: number, { hashedAs, editsBelow }: PathNode): number {
    const end = skipAny(at, 0);
    const type = typeAt(at);
    if (hashedAs === undefined || type === 'null') {
      if (editsBelow && type === 'string' && looksLikeJson(stringAt(at).trim())) throw JSON_TEXT;
      this.append(at, end);
    } else {
      this.checkRoom();
      const hash = this.hash(hashedAs, type === 'string' ? stringAt(at) : bytes.subarray(at, end));
      this.to += bytes.write(`"${hash}"`, this.to);
    }
    return end;
  }

  private container(at: number, node: PathNode, bracket: number): number {
    const length = bracket === OPEN_ARRAY && node.countsFromEnd ? countElements(at) : Infinity;
    const first = this.to;
    const named: PathNode[] = [];
    at = skipSpace(at + 1);
    for (let index = 0; view.getUint8(at) !== bracket + 2; index++) {
      const key = bracket === OPEN_OBJECT ? pathKeys.find(at, node) : undefined;
      const start = key ? skipSpace(at + key.length) : at;
      const child = key ? key.child! : node.element(index, length);
      if (child.exactDrops.length + child.looseDrops.length > 0) named.push(child);
      if (!child.isDropped) {
        this.to = writeComma(this.to);
        this.append(at, start);
      }
      at = skipSpace(child.isDropped ? skipAny(start, 0) : this.value(start, child));
      if (view.getUint8(at) === COMMA) at = skipSpace(at + 1);
    }
    if (named.some(({ looseDrops }) => looseDrops.length > 0)) checkSpellings(new Set(named));
    this.to = enclose(bracket, first, this.to);
    return at + 1;
  }

  private append(start: number, end: number): void {
    this.checkRoom();
    this.to = copy(start, end, this.to);
  }

  /** SCRATCH has room for one more message beyond the limit. */
  private checkRoom(): void {
    if (this.to > SCRATCH + MAX_MESSAGE_BYTES) throw TOO_LONG;
  }
}
