// Finds the field for a key without making a string of it. Each spelling is worked out once and then known by its
// bytes, and each remembers the key that followed it, which is nearly always the one that follows it next time.
import { ASCII } from '../../runtime/ascii.ts';
import { type Field, flattened } from '../cells/field.ts';
import { skipKey, skipPlain, stringAt } from './json.ts';
import { memory } from '../cells/memory.ts';

const { view } = memory;

const { QUOTE } = ASCII;
const QUOTE_COLON = Buffer.from('":').readUInt16LE();
/** Roughly what a Key costs, apart from its text. */
const KEY_BYTES = 256;
/** Beyond the columns' own keys: how much may be remembered while reading, and between readings. */
const BUSY_BYTES = 2 * 1024 * 1024;
const IDLE_BYTES = 64 * 1024;
const MIN_BUCKETS = 256;
const BEGINNING_BITS = 9;

/** One spelling of a key in one kind of object: the bytes from its opening quote to its colon. */
export class Key {
  readonly length: number;
  readonly name: string;
  readonly owner: Field;
  readonly field: Field | undefined;
  /** The key after it, and the first key inside its value, when it was last seen. */
  next: Key = this;
  first: Key = this;
  sameBucket: Key | undefined;
  /** Its path without positions, once that has been needed. */
  path: string | undefined;
  /** Whether a table that evolves could give it a column, once that has been needed. */
  isNew: boolean | undefined;
  private readonly head: number;
  private readonly second: number;
  private readonly middle: number[] = [];
  private readonly tail: number;

  constructor(owner: Field, field: Field | undefined, name: string, start: number, end: number) {
    this.length = end - start;
    this.name = name;
    this.owner = owner;
    this.field = field;
    // The empty key is shorter than a word. It gets bytes that UTF-8 never has, and so is worked out each time.
    this.head = this.length < 4 ? -1 : view.getInt32(start, true);
    this.tail = this.length < 4 ? -1 : view.getInt32(end - 4, true);
    this.second = view.getInt32(start + 4, true);
    for (let at = start + 8; at < end - 4; at += 4) this.middle.push(view.getInt32(at, true));
  }

  isAt(at: number, owner: Field): boolean {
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

export class Keys {
  /** Stands before the message as a key stands before its value. */
  readonly root: Key;
  private readonly resolve: (owner: Field, name: string) => Field | undefined;
  private readonly fieldCount: number;
  private readonly buckets: (Key | undefined)[];
  /** The last key found with each beginning. Three letters tell most keys apart, with no search for their end. */
  private readonly byBeginning: Key[];
  private readonly bySource: (Key | undefined)[] = [];
  private weight = 0;

  constructor(root: Field, resolve: Keys['resolve']) {
    this.root = new Key(root, root, '', 0, 0);
    this.byBeginning = Array.from({ length: 2 ** BEGINNING_BITS }, () => this.root);
    this.resolve = resolve;
    this.fieldCount = flattened([root]).length;
    this.buckets = Array.from({ length: 2 ** Math.ceil(Math.log2(MIN_BUCKETS + 2 * this.fieldCount)) });
  }

  /** Stands before the value of a field that has a source. */
  ofSource(field: Field): Key {
    return (this.bySource[field.source] ??= new Key(field, field, field.sourceKey ?? '', 0, 0));
  }

  /** The key at `at`, in an object that `owner` describes. */
  find(at: number, owner: Field): Key {
    const slot = Math.imul(view.getInt32(at, true) ^ owner.offset, 0x9e3779b1) >>> (32 - BEGINNING_BITS);
    const likely = this.byBeginning[slot]!;
    return likely.isAt(at, owner) ? likely : (this.byBeginning[slot] = this.lookUp(at, owner));
  }

  private lookUp(at: number, owner: Field): Key {
    const quote = skipPlain(at + 1);
    const isPlain = view.getUint8(at) === QUOTE && view.getUint16(quote, true) === QUOTE_COLON;
    const end = isPlain ? quote + 2 : skipKey(at);
    let hash = owner.offset ^ view.getInt32(Math.max(at, end - 4), true);
    for (let word = at; word < end - 4; word += 4)
      hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ view.getInt32(word, true);
    const bucket = Math.imul(hash, 0x9e3779b1) >>> (Math.clz32(this.buckets.length) + 1);
    for (let key = this.buckets[bucket]; key !== undefined; key = key.sameBucket) {
      if (key.isAt(at, owner)) return key;
    }
    return this.learn(at, end, owner, bucket);
  }

  private learn(at: number, end: number, owner: Field, bucket: number): Key {
    this.forgetBeyond(BUSY_BYTES);
    const name = stringAt(at);
    const key = new Key(owner, this.resolve(owner, name), name, at, end);
    this.weight += KEY_BYTES + 4 * key.length;
    if (key.length >= 4) {
      key.sameBucket = this.buckets[bucket];
      this.buckets[bucket] = key;
    }
    return key;
  }

  /** To be called when a reading ends. */
  rest(): void {
    this.forgetBeyond(IDLE_BYTES);
  }

  private forgetBeyond(allowance: number): void {
    if (this.weight <= allowance + 2 * KEY_BYTES * this.fieldCount) return;
    this.buckets.fill(undefined);
    this.byBeginning.fill(this.root);
    this.root.first = this.root;
    this.bySource.length = 0;
    this.weight = 0;
  }
}
