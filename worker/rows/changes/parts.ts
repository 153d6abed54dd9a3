// Parts finds the parts of an event and checks its syntax in one walk. It allocates less than a Finder does.
import { ASCII } from '../../runtime/ascii.ts';
import { Field, type FieldSpec, flattened, type Span } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { repeatedKey } from '../reshape/finder.ts';
import { expectEnd, isNull, skipAny, skipComma, skipSpace } from '../scan/json.ts';
import { type Key, Keys } from '../scan/keys.ts';

const { view, bytes } = memory;

const { OPEN_OBJECT, CLOSE_OBJECT } = ASCII;
const CACHED_OBJECTS = 32;
const CACHED_OBJECT_BYTES = 128 * 1024;

/** A member is a key and its value in a row. The span covers only the value. */
export interface Member extends Span {
  readonly name: string;
  readonly keyStart: number;
  /** This JSON is stored in place of the value. */
  json: string | undefined;
}

export interface Part extends Span {
  /** These are listed where the shape says `row` and the value is an object. */
  readonly members: Member[] | undefined;
}

/** The members of a `row` are listed. A `repeated` value is a large object that most events have in common. */
type Shape = 'value' | 'row' | 'repeated' | { readonly [key: string]: Shape };

const KINDS = { value: 'text', row: 'struct', repeated: 'json' } as const;

function specOf(name: string, shape: Shape): FieldSpec {
  return typeof shape === 'string'
    ? { name, kind: KINDS[shape] }
    : { name, kind: 'struct', children: Object.entries(shape).map((entry) => specOf(...entry)) };
}

const checkedObjects: Buffer[] = [];

/** An object with the bytes of one that has been checked needs no walk. */
function skipRepeated(start: number): number {
  for (const text of checkedObjects)
    if (text.compare(bytes, start, start + text.length) === 0) return start + text.length;
  const end = skipAny(start, 1);
  if (end - start <= CACHED_OBJECT_BYTES) checkedObjects.unshift(Buffer.from(bytes.subarray(start, end)));
  checkedObjects.splice(CACHED_OBJECTS);
  return end;
}

export class Parts {
  private readonly root: Field;
  private readonly keys: Keys<Field>;
  private readonly blank: undefined[];
  private found: (Part | undefined)[] = [];
  /** This has a bit for each part that the document has had. */
  private seen = 0;

  /** The shape has at most 32 parts. */
  constructor(shape: Shape) {
    this.root = new Field(specOf('', shape));
    this.keys = new Keys(this.root, 0, (owner, name) => owner.children.find((child) => child.name === name));
    const parts = flattened([this.root]).filter(({ children }) => children.length === 0);
    parts.forEach((part, place) => (part.source = place));
    this.blank = parts.map(() => undefined);
  }

  /** Returns the parts in the shape's order. A null counts as absent. Throws a Refusal or a Malformed. */
  of({ start, end }: Span): (Part | undefined)[] {
    this.found = this.blank.slice();
    this.seen = 0;
    const after = this.value(this.root, this.keys.root, start);
    if (after !== end) expectEnd(after, end);
    return this.found;
  }

  private value(field: Field, key: Key<Field>, start: number): number {
    const { kind, source: place } = field;
    const isObject = view.getUint8(start) === OPEN_OBJECT;
    const members = isObject && kind === 'struct' && place >= 0 ? [] : undefined;
    let end: number;
    if (!isObject || kind === 'text') end = skipAny(start, field.depth);
    else end = kind === 'struct' ? this.object(field, key, start, members) : skipRepeated(start);
    if (place < 0) return end;
    if (this.seen & (1 << place)) throw repeatedKey(`$.${field.path()}`);
    this.seen |= 1 << place;
    if (!isNull(start)) this.found[place] = { start, end, members };
    return end;
  }

  private object(owner: Field, outer: Key<Field>, at: number, members: Member[] | undefined): number {
    at = skipSpace(at + 1);
    if (view.getUint8(at) === CLOSE_OBJECT) return at + 1;
    for (let previous: Key<Field> | undefined, key = outer.first; ; previous = key, key = key.next) {
      if (!key.isAt(at, owner)) {
        key = this.keys.find(at, owner);
        if (previous) previous.next = key;
        else outer.first = key;
      }
      const start = skipSpace(at + key.length);
      const end = key.child ? this.value(key.child, key, start) : skipAny(start, owner.depth + 1);
      members?.push({ name: key.name, keyStart: at, start, end, json: undefined });
      if (view.getUint8((at = skipSpace(end))) === CLOSE_OBJECT) return at + 1;
      at = skipComma(at);
    }
  }
}
