// A Finder finds the values of many paths in one walk through a document, and checks its syntax on the way.
import { ASCII } from '../../runtime/ascii.ts';
import type { Span } from '../cells/field.ts';
import { Full, memory } from '../cells/memory.ts';
import { malformed, type Refusal } from '../cells/refusal.ts';
import { checkDepth, countElements, expectEnd, skipAny, skipComma, skipSpace } from '../scan/json.ts';
import type { Key } from '../scan/keys.ts';
import { type Path, pathKeys, PathNode } from './path-tree.ts';

const { view } = memory;
const keys = pathKeys;

const { OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT } = ASCII;

const MAX_MATCHES = 300_000;
const TOO_MANY = new Full(
  `The sink's paths find more than the limit of ${MAX_MATCHES} values in the message.`,
);

export interface Match extends Span {
  readonly node: PathNode;
}

export interface Found {
  /** Each path has its values here in the document's order, or undefined if it has none. */
  readonly matches: (Match[] | undefined)[];
  /** This has the start and the end of each outermost value that a `read` path finds, in rising order. */
  reads: number[];
}

/** Reads the value of one path during the walk, which saves a second pass over it. */
export interface Shortcut {
  readonly id: number;
  /** Returns the position after the value, which it has checked, or -1 to leave it to the walk. */
  take(start: number, foundSoFar: Found): number;
}

export function repeatedKey(path: string): Refusal {
  return malformed(`An object has the same key twice, so the path ${path} has two values.`);
}

export class Finder {
  /** The shortcut is not offered a value that another path leads to or into. */
  shortcut: Shortcut | undefined;
  private readonly root: PathNode;
  private readonly count: number;
  private found: Found = { matches: [], reads: [] };
  private room = 0;

  constructor(paths: readonly Path[]) {
    this.root = PathNode.of(paths);
    this.count = paths.length;
  }

  /** A zero byte must follow a document that has not been checked. Throws a Malformed or a Full. */
  find(start: number, end: number): Found {
    // oxlint-disable-next-line unicorn/no-new-array -- Array.from takes longer than the walk through a small message
    const found: Found = (this.found = { matches: new Array(this.count), reads: [] });
    this.room = MAX_MATCHES;
    expectEnd(this.value(skipSpace(start), this.root, keys.root, 0), end);
    return found;
  }

  /** `key` is the key that has this value, or the array around it, as its value. */
  private value(start: number, node: PathNode, key: Key<PathNode>, depth: number): number {
    const first = node.findsBelow ? view.getUint8(start) : 0;
    let end: number;
    if (first === OPEN_OBJECT) end = this.object(start, node, key, depth + 1);
    else
      end = first === OPEN_ARRAY ? this.array(start, node, key, depth + 1) : this.whole(start, node, depth);
    if (node.found.length > 0) this.note({ start, end, node });
    return end;
  }

  private whole(start: number, { found, isRead }: PathNode, depth: number): number {
    const { shortcut } = this;
    const end =
      found.length === 1 && found[0] === shortcut?.id && !isRead ? shortcut!.take(start, this.found) : -1;
    return end < 0 ? skipAny(start, depth) : end;
  }

  private note(match: Match): void {
    const { matches, reads } = this.found;
    const { found, beginsRead } = match.node;
    if ((this.room -= found.length) < 0) throw TOO_MANY;
    for (let at = 0; at < found.length; at++) {
      if (!matches[found[at]!]?.push(match)) matches[found[at]!] = [match];
    }
    // A first push would make room for many more.
    if (beginsRead && reads.length === 0) this.found.reads = [match.start, match.end];
    else if (beginsRead) reads.push(match.start, match.end);
  }

  private object(at: number, node: PathNode, outer: Key<PathNode>, depth: number): number {
    checkDepth(at, depth);
    at = skipSpace(at + 1);
    if (view.getUint8(at) === CLOSE_OBJECT) return at + 1;
    for (let previous: Key<PathNode> | undefined, key = outer.first; ; previous = key, key = key.next) {
      if (!key.isAt(at, node)) {
        key = keys.find(at, node);
        if (previous) previous.next = key;
        else outer.first = key;
      }
      at = skipSpace(this.value(skipSpace(at + key.length), key.child!, key, depth));
      if (view.getUint8(at) === CLOSE_OBJECT) return at + 1;
      at = skipComma(at);
    }
  }

  private array(at: number, node: PathNode, outer: Key<PathNode>, depth: number): number {
    checkDepth(at, depth);
    const length = node.countsFromEnd ? countElements(at) : Infinity;
    at = skipSpace(at + 1);
    if (view.getUint8(at) === CLOSE_ARRAY) return at + 1;
    for (let index = 0; ; at = skipComma(at)) {
      at = skipSpace(this.value(at, node.element(index++, length), outer, depth));
      if (view.getUint8(at) === CLOSE_ARRAY) return at + 1;
    }
  }
}

/** Returns the first index at which `isPast` holds, given that it then holds for all later ones. */
export function firstIndex(length: number, isPast: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
