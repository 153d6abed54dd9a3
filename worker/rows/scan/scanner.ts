// The scanner makes one pass over a JSON object's bytes, fills the cells of a record, and builds nothing else. Each
// method reads the value that begins at `at` into `cell`, and returns the position after it.
import type { RowsSpec } from '../../../crds/rows.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { duplicate, type Field, flattened, foldCase, setSpan, type Span, State } from '../cells/field.ts';
import { storeGeography } from '../cells/geography.ts';
import { storeEpoch, takesEpoch } from '../cells/instants.ts';
import { allocate, memory } from '../cells/memory.ts';
import { skipNumber } from '../cells/numbers.ts';
import { check, InvalidValue, Malformed, Refusal, refuse } from '../cells/refusal.ts';
import { EXPECTED, rangeProblem, storeBool, storeNumber, storeString, storeText } from '../cells/texts.ts';
import { storeUsualTimestamp } from '../cells/times.ts';
import type { RowText } from '../reshape/reshaper.ts';
import {
  booleanAt,
  isContainer,
  isNonFinite,
  isNull,
  skipAny,
  skipComma,
  skipPlain,
  skipSpace,
  skipStringRest,
  skipValue,
  unescape,
} from './json.ts';
import { jsonNumbersProblem } from './json-numbers.ts';
import { findCollisions, isFinerThanKept, SCAN_AGAIN } from './inferred.ts';
import { type Key, Keys } from './keys.ts';
import { entriesOf, holdsMap } from './maps.ts';
import { fieldOf } from './names.ts';
import { hasSource, isRead } from './sources.ts';
import { holdsJsonText, isNullValue, type NumberOf, storeNamedNumber } from './strings.ts';
import type { UnknownFields } from './unknown-fields.ts';
import { storeWrapped } from './wrappers.ts';

const { view, bytes } = memory;
const { absent: ABSENT, null: NULL, set: SET } = State;

const { QUOTE, COMMA, NINE, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT } = ASCII;

/** A BigQuerySource writes a tab and a space after a JSON column's own null, to tell it from SQL NULL. */
const JSON_NULL_MARK = Buffer.from('\t ').readUInt16LE();

const MINUS_INFINITY = Buffer.from('-I').readUInt16LE();

const REPEATED_KEY = 'Two keys name this column. Keys match in any letter case.';

export interface ScannerOptions {
  readonly unknown: UnknownFields;
  readonly rows: RowsSpec;
  /** No key is matched with these fields. */
  readonly hidden: readonly (Field | undefined)[];
  /** These top-level names have no field, and are not unknown. */
  readonly ignoredKeys: readonly string[];
  /** A message may not use these top-level names. Each maps to the reason. */
  readonly reserved: ReadonlyMap<string, string>;
}

export function missingValue(field: Field): Refusal {
  const reason = 'The column is required and has no default, and the message gives it no value.';
  return new Refusal('missingValue', field.path(), reason);
}

function checkMandatory(owner: Field, record: number): void {
  for (const field of owner.mandatory)
    if (view.getInt32(record + field.offset, true) !== SET) throw missingValue(field);
}

/** Returns whether a null is JSON's own and not SQL NULL. In an array, which has no SQL NULL, it needs no mark. */
function isJsonNull(field: Field, at: number): boolean {
  return field.parent?.kind === 'list' || view.getUint16(at + 4, true) === JSON_NULL_MARK;
}

/** Returns whether the error is about the field's own value. A Malformed that is no bare NaN is thrown again later. */
function isCollected(error: unknown, field: Field): boolean {
  if (!(error instanceof InvalidValue)) return error instanceof Malformed && field.isInferred;
  const invalid = error.field.parent?.kind === 'range' ? error.field.parent : error.field;
  return invalid === field || invalid === field.element;
}

export class Scanner {
  numberOf: NumberOf | undefined;
  private readonly root: Field;
  private readonly options: ScannerOptions;
  private readonly longNumbers: number[] = [];
  readonly keys: Keys<Field>;
  private readonly ignoredKeys: ReadonlySet<string>;
  private readonly collects: boolean;
  /** Strings are unescaped in place. Where values are collected, an untouched copy lies this far from the text. */
  private toOriginal = 0;
  private row: RowText | undefined;
  /** Another key takes the column of each value at these positions. */
  private readonly collisions = new Set<number>();

  constructor(root: Field, options: ScannerOptions) {
    this.root = root;
    this.options = options;
    this.keys = new Keys(root, flattened([root]).length, (owner, name) => this.resolve(owner, name));
    this.collects = flattened([root]).some((field) => field.collects);
    this.ignoredKeys = new Set(options.ignoredKeys.map(foldCase));
  }

  /** Scans the object at `at`, whose text stops at or before `end`. Throws a Refusal, a Malformed or a Full. */
  scan(at: number, end: number, record: number, row?: RowText): number {
    if (this.longNumbers.length > 0) this.longNumbers.length = 0;
    if (this.collisions.size > 0) this.collisions.clear();
    if (this.collects) this.toOriginal = duplicate(at, end).start - at;
    this.row = row;
    return this.object(this.root, this.keys.root, at, record);
  }

  /** Fills a record's assigned columns and checks its required ones. Throws what `scan` throws. */
  finish(record: number, row?: RowText): void {
    this.row = row;
    this.close(this.root, record);
  }

  private resolve(owner: Field, name: string): Field | undefined {
    const field = fieldOf(owner, name, this.options.rows);
    const reason = owner === this.root ? this.options.reserved.get(foldCase(field?.name ?? name)) : undefined;
    if (reason !== undefined) throw new Refusal('invalidValue', field?.name ?? name, reason);
    return this.options.hidden.includes(field) || field?.source !== -1 ? undefined : field;
  }

  /** `outer` is the key that has this object, or the array around it, as its value. */
  private object(owner: Field, outer: Key<Field>, at: number, record: number): number {
    if (owner.hasCollidingKeys) findCollisions(owner, at, this.keys, this.collisions);
    at = skipSpace(at + 1);
    let previous: Key<Field> | undefined;
    let key = outer.first;
    while (previous !== undefined || view.getUint8(at) !== CLOSE_OBJECT) {
      if (!key.isAt(at, owner)) {
        key = this.keys.find(at, owner);
        if (previous === undefined) outer.first = key;
        else previous.next = key;
      }
      const field = key.child;
      const start = skipSpace(at + key.length);
      if (field === undefined) at = this.unknownMember(key, at, start);
      else if (field.collects) at = this.valueOrCollected(field, key, start, record + field.offset);
      else at = this.value(field, key, start, record + field.offset);
      if (view.getUint8(at) !== COMMA) {
        at = skipSpace(at);
        if (view.getUint8(at) === CLOSE_OBJECT) break;
        at = skipComma(at);
      } else at = skipSpace(at + 1);
      previous = key;
      key = key.next;
    }
    if (owner !== this.root) this.close(owner, record);
    return at + 1;
  }

  private close(owner: Field, record: number): void {
    if (owner.assigned.length > 0) this.assign(owner, record);
    if (owner.mandatory.length > 0) checkMandatory(owner, record);
  }

  private unknownMember(key: Key<Field>, at: number, start: number): number {
    if (isNull(start)) return start + 4;
    const { owner } = key;
    if (owner.kind === 'range') refuse(owner, EXPECTED.range);
    if (this.row && isRead(this.row.reads, start)) return skipAny(start, 1);
    const passes =
      owner === this.root && this.ignoredKeys.size > 0 && this.ignoredKeys.has(foldCase(key.name));
    return passes ? skipValue(start, 1) : this.options.unknown.add(key, at, start);
  }

  /** Fills the fields that take a path, a header or a constant, and makes the structs around them. */
  private assign(owner: Field, record: number): void {
    const { values } = this.row!;
    for (const field of owner.assigned) {
      const cell = record + field.offset;
      const value = field.source < 0 ? undefined : values[field.source];
      // Each element of a list reads a nested field's value anew.
      const text = value && owner !== this.root ? duplicate(value.start, value.end) : value;
      if (text) {
        const key = this.keys.ofSource(field.source, field, field.sourceKey);
        this.otherText(field, key, text, cell, field.collects);
      } else if (view.getInt32(cell, true) !== SET && hasSource(field, values)) {
        view.setInt32(cell, SET, true);
        this.close(field, cell);
      }
    }
  }

  /** Reads a value that is not part of the row's own text. */
  private otherText(
    field: Field,
    key: Key<Field>,
    { start, end }: Span,
    cell: number,
    collects = false,
  ): void {
    const { toOriginal } = this;
    if (this.collects) this.toOriginal = duplicate(start, end).start - start;
    view.setInt32(cell, ABSENT, true);
    if (collects) this.valueOrCollected(field, key, start, cell);
    else this.value(field, key, start, cell);
    this.toOriginal = toOriginal;
  }

  /** One invalid element or bound sends its whole array or range to the extra column. */
  private valueOrCollected(field: Field, key: Key<Field>, at: number, cell: number): number {
    const { toOriginal } = this;
    const { unknown } = this.options;
    if (this.collisions.size > 0 && this.collisions.has(at)) return unknown.addValue(key.owner, key.name, at);
    if (view.getInt32(cell, true) !== ABSENT) {
      if (!field.isInferred || key.owner.hasCollidingKeys) refuse(field, REPEATED_KEY);
      key.owner.hasCollidingKeys = true;
      throw SCAN_AGAIN;
    }
    const mark = field.kind === 'list' ? unknown.mark() : undefined;
    try {
      const end = this.value(field, key, at, cell);
      if (field.isInferredTime && isFinerThanKept(field, cell, at + toOriginal, end + toOriginal))
        unknown.addValue(field.parent!, field.name, at + toOriginal);
      return end;
    } catch (error) {
      if (!isCollected(error, field)) throw error;
      if (mark) unknown.rewind(mark);
      this.toOriginal = toOriginal;
      bytes.fill(0, cell, cell + field.size);
      view.setInt32(cell, NULL, true);
      return unknown.addValue(field.parent!, field.name, at + toOriginal) - toOriginal;
    }
  }

  /** This is kept small so that V8 inlines it. Plain text needs no further call. */
  private value(field: Field, key: Key<Field>, at: number, cell: number): number {
    if (view.getInt32(cell, true) !== ABSENT) refuse(field, REPEATED_KEY);
    view.setInt32(cell, SET, true);
    if (view.getUint8(at) !== QUOTE)
      return field.isNumeric ? this.number(field, key, at, cell) : this.otherValue(field, key, at, cell);
    const end = skipPlain(at + 1);
    if (field.kind !== 'text' || view.getUint8(end) !== QUOTE || end - at > field.maxLength)
      return this.string(field, key, at + 1, end, cell);
    view.setInt32(cell + 4, at + 1, true);
    view.setInt32(cell + 8, end, true);
    return end + 1;
  }

  private number(field: Field, key: Key<Field>, at: number, cell: number): number {
    if (view.getUint8(at) > NINE || view.getUint16(at, true) === MINUS_INFINITY)
      return this.otherValue(field, key, at, cell);
    const end = skipNumber(at);
    check(field, storeNumber(field, cell));
    return end;
  }

  /** The caller has found that the string has no escape before `end`. */
  private string(field: Field, key: Key<Field>, start: number, end: number, cell: number): number {
    const next = view.getUint8(end) === QUOTE ? end + 1 : skipStringRest(end);
    if (field.kind === 'json' && field.format === undefined) {
      setSpan(cell, start - 1, next);
      return next;
    }
    if (next !== end + 1) {
      end = unescape(end, end);
      // Whatever reads the text stops at a quote.
      view.setUint8(end, QUOTE);
    }
    if (field.nullValues !== undefined && isNullValue(field, start, end)) view.setInt32(cell, NULL, true);
    else if (!storeUsualTimestamp(field, cell, start, end)) {
      const problem = storeString(field, cell, start, end);
      if (problem === undefined) return next;
      if (holdsJsonText(field, start, end))
        this.otherText(field, key, { start: skipSpace(start), end }, cell);
      else check(field, storeNamedNumber(field, cell, { start, end }, problem, key.name, this.numberOf));
    }
    return next;
  }

  private otherValue(field: Field, key: Key<Field>, at: number, cell: number): number {
    const first = view.getUint8(at);
    const { kind } = field;
    if (isNull(at) && !(kind === 'json' && isJsonNull(field, at))) {
      view.setInt32(cell, NULL, true);
      return at + 4;
    }
    const truth = kind === 'bool' ? booleanAt(at) : -1;
    if (truth >= 0) {
      view.setInt32(cell + 4, truth, true);
      return at + 5 - truth;
    }
    if (first === OPEN_ARRAY && kind === 'list') return this.array(field, key, at, cell);
    if (first === OPEN_OBJECT && (kind === 'struct' || kind === 'range')) {
      const end = this.object(field, key, at, cell);
      if (kind === 'range') check(field, rangeProblem(field, cell));
      return end;
    }
    const takesNaN = kind === 'float' || kind === 'list';
    const end = takesNaN
      ? skipAny(at, field.depth)
      : skipValue(at, field.depth, kind === 'json' ? this.longNumbers : undefined);
    if (first === OPEN_OBJECT && holdsMap(field)) this.otherText(field, key, entriesOf(field, at, end), cell);
    else check(field, this.storeSource(field, at, end, cell));
    return end;
  }

  /** Stores a checked value that is neither a string nor of the field's own JSON type. */
  private storeSource(field: Field, start: number, end: number, cell: number): string | undefined {
    const { kind } = field;
    if (kind === 'json' || kind === 'text')
      return jsonNumbersProblem(field, this.longNumbers) ?? storeText(field, cell, start, end);
    if (kind === 'bool') return storeBool(cell, start, end);
    if (kind === 'geography') return storeGeography(cell, start, end);
    if (kind === 'float' && isNonFinite(start)) return storeString(field, cell, start, end);
    if (isContainer(start)) return storeWrapped(field, cell, { start, end });
    return view.getUint8(start) <= NINE && takesEpoch(field) ? storeEpoch(field, cell) : EXPECTED[kind];
  }

  private array(list: Field, key: Key<Field>, at: number, cell: number): number {
    const { element } = list;
    at = skipSpace(at + 1);
    if (view.getUint8(at) === CLOSE_ARRAY) return at + 1;
    for (let count = 0, link = cell + 8; ; at = skipComma(at)) {
      list.position = count++;
      if (isNull(at) && element.kind !== 'json') refuse(element, 'An array cannot hold null.');
      const next = allocate(4 + element.size);
      view.setInt32(link, next + 4, true);
      link = next;
      at = skipSpace(this.value(element, key, at, next + 4));
      if (view.getUint8(at) === CLOSE_ARRAY) {
        view.setInt32(cell + 4, count, true);
        return at + 1;
      }
    }
  }
}
