// This cache finds what a key names without making a string of it. Each spelling is resolved once and then known by its
// bytes. Each keeps the key that followed it, which nearly always follows it next time too.
import { ASCII } from '../../runtime/ascii.ts';
import { skipKey, skipPlain, stringAt } from './json.ts';
import { memory } from '../cells/memory.ts';

const { view } = memory;

const { QUOTE } = ASCII;
const QUOTE_COLON = Buffer.from('":').readUInt16LE();
/** A Key takes about this much memory, apart from its text. */
const KEY_BYTES = 256;
/** Beyond the expected keys, the cache may hold this much during a pass, and this much between passes. */
const BUSY_BYTES = 2 * 1024 * 1024;
const IDLE_BYTES = 64 * 1024;
const MIN_BUCKETS = 256;
const BEGINNING_BITS = 9;

/** An owner describes one kind of object. It is a field of a table, or a node of a tree of paths. */
interface KeyOwner {
  /** Owners that differ in this number keep their keys apart in the cache. */
  readonly hashSeed: number;
}

/** A Key is one spelling of a key in one kind of object: the bytes from its opening quote to its colon. */
export class Key<Node extends KeyOwner> {
  readonly length: number;
  readonly name: string;
  readonly owner: Node;
  /** The key names this child of its owner. */
  readonly child: Node | undefined;
  /** When the key was last seen, `next` came after it, and `first` came first inside its value. */
  next: Key<Node> = this;
  first: Key<Node> = this;
  sameBucket: Key<Node> | undefined;
  /** This caches the key's path without positions. */
  path: string | undefined;
  /** This caches whether a table that evolves could give the key a column. */
  isNew: boolean | undefined;
  private readonly head: number;
  private readonly second: number;
  private readonly middle: number[] = [];
  private readonly tail: number;

  constructor(owner: Node, child: Node | undefined, name: string, start: number, end: number) {
    this.length = end - start;
    this.name = name;
    this.owner = owner;
    this.child = child;
    // The empty key is shorter than a word. It gets bytes that UTF-8 never has, and so is worked out each time.
    this.head = this.length < 4 ? -1 : view.getInt32(start, true);
    this.tail = this.length < 4 ? -1 : view.getInt32(end - 4, true);
    this.second = view.getInt32(start + 4, true);
    for (let at = start + 8; at < end - 4; at += 4) this.middle.push(view.getInt32(at, true));
  }

  isAt(at: number, owner: Node): boolean {
    if (view.getInt32(at, true) !== this.head || owner !== this.owner) return false;
    if (view.getInt32(at + this.length - 4, true) !== this.tail) return false;
    if (this.length <= 8) return true;
    return view.getInt32(at + 4, true) === this.second && (this.length <= 12 || this.middleIsAt(at + 8));
  }

  private middleIsAt(at: number): boolean {
    const { middle } = this;
    for (let word = 0; word < middle.length; word++) {
      if (view.getInt32(at + 4 * word, true) !== middle[word]) return false;
    }
    return true;
  }
}

export class Keys<Node extends KeyOwner> {
  /** This key stands before the message as any other stands before its value. */
  readonly root: Key<Node>;
  private readonly resolve: (owner: Node, name: string) => Node | undefined;
  private readonly expectedKeys: number;
  private readonly buckets: (Key<Node> | undefined)[];
  /** This has the last key found with each beginning. Three letters tell most keys apart, whatever their length. */
  private readonly byBeginning: Key<Node>[];
  private readonly bySource: (Key<Node> | undefined)[] = [];
  private weight = 0;

  constructor(root: Node, expectedKeys: number, resolve: Keys<Node>['resolve']) {
    this.root = new Key(root, root, '', 0, 0);
    this.byBeginning = Array.from({ length: 2 ** BEGINNING_BITS }, () => this.root);
    this.resolve = resolve;
    this.expectedKeys = expectedKeys;
    this.buckets = Array.from({ length: 2 ** Math.ceil(Math.log2(MIN_BUCKETS + 2 * this.expectedKeys)) });
  }

  /** Returns a key to stand before a value that no key of the row gives. Each such value has its own `index`. */
  ofSource(index: number, node: Node, name = ''): Key<Node> {
    return (this.bySource[index] ??= new Key(node, node, name, 0, 0));
  }

  /** Returns the key at `at`, in an object that `owner` describes. Throws a Malformed if there is none. */
  find(at: number, owner: Node): Key<Node> {
    const slot = Math.imul(view.getInt32(at, true) ^ owner.hashSeed, 0x9e3779b1) >>> (32 - BEGINNING_BITS);
    const likely = this.byBeginning[slot]!;
    return likely.isAt(at, owner) ? likely : (this.byBeginning[slot] = this.lookUp(at, owner));
  }

  private lookUp(at: number, owner: Node): Key<Node> {
    const quote = skipPlain(at + 1);
    const isPlain = view.getUint8(at) === QUOTE && view.getUint16(quote, true) === QUOTE_COLON;
    const end = isPlain ? quote + 2 : skipKey(at);
    let hash = owner.hashSeed ^ view.getInt32(Math.max(at, end - 4), true);
    for (let word = at; word < end - 4; word += 4)
      hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ view.getInt32(word, true);
    const bucket = Math.imul(hash, 0x9e3779b1) >>> (Math.clz32(this.buckets.length) + 1);
    for (let key = this.buckets[bucket]; key !== undefined; key = key.sameBucket) {
      if (key.isAt(at, owner)) return key;
    }
    return this.insert(at, end, owner, bucket);
  }

  private insert(at: number, end: number, owner: Node, bucket: number): Key<Node> {
    this.evictBeyond(BUSY_BYTES);
    const name = stringAt(at);
    const key = new Key(owner, this.resolve(owner, name), name, at, end);
    this.weight += KEY_BYTES + 4 * key.length;
    if (key.length >= 4) {
      key.sameBucket = this.buckets[bucket];
      this.buckets[bucket] = key;
    }
    return key;
  }

  /** Call this when a pass ends. */
  trim(): void {
    this.evictBeyond(IDLE_BYTES);
  }

  private evictBeyond(allowance: number): void {
    if (this.weight <= allowance + 2 * KEY_BYTES * this.expectedKeys) return;
    this.buckets.fill(undefined);
    this.byBeginning.fill(this.root);
    this.root.first = this.root;
    this.bySource.length = 0;
    this.weight = 0;
  }
}
