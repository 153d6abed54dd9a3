// This module notes the keys that have no column, and rejects, ignores or collects them.
import type { RowsSpec } from '../../../crds/rows.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { type Field, keepScratch, type Span } from '../cells/field.ts';
import { countColumns, type KnownType, type NewColumn } from '../evolve/columns.ts';
import { Sample } from '../evolve/sample.ts';
import { skipEmpty } from '../evolve/values.ts';
import { fitsJson } from './json-numbers.ts';
import { type JsonType, skipValue, typeAt, UNUSUAL_NUMBERS } from './json.ts';
import type { Key } from './keys.ts';
import { fieldOf, newColumnName, snakeCase } from './names.ts';
import { copy, Full, memory, SCRATCH, SCRATCH_BYTES } from '../cells/memory.ts';
import { Refusal } from '../cells/refusal.ts';

const { view, bytes } = memory;

const { QUOTE, COMMA, OPEN_ARRAY, OPEN_OBJECT } = ASCII;

const MAX_PATHS = 100;
const TOO_MUCH = new Full(`The collected fields pass the limit of ${SCRATCH_BYTES} bytes.`);
/** A collected value leaves this much room for the brackets and keys around it. */
const MARGIN_BYTES = 64 * 1024;
/** No column has a longer name, and a key may be as long as a message. */
const MAX_NAME_LENGTH = 300;
/** A suggested column is JSON past these limits, so that its statement stays short. */
const SUGGESTED = { maxDepth: 5, maxColumns: 50, maxBytes: 64 * 1024 };

export interface UnknownField {
  /** This is the path of the struct that lacks the field, or '' for the table itself. */
  readonly parent: string;
  readonly name: string;
  readonly type: JsonType | 'integer';
  /** A table that evolves would give the field this column, if any. */
  readonly column: NewColumn | undefined;
}

/** A remedy says what would give the field a column, in the destination's own language. */
export type Remedy = (field: UnknownField) => string;

/** A level is an object or an array that is open in the collected text. */
interface Level {
  readonly field: Field;
  /** This is the level's index in its array, if it is an element. */
  readonly position: number;
  members: number;
}

/** A mark is a state of the collected text, which `rewind` can restore. */
export interface Mark {
  readonly to: number;
  readonly open: readonly Level[];
  readonly collected: number;
}

function shortened(name: string): string {
  if (name.length <= MAX_NAME_LENGTH) return name;
  const characters = Array.from(name.slice(0, MAX_NAME_LENGTH + 1));
  return `${characters.slice(0, -1).join('')}…`;
}

export class UnknownFields {
  /** This is true if the current row has had an unknown field or a collected value. */
  any = false;
  /** If this list is set, it gains a refusal for every unknown field of the message, and not only for the first. */
  refusals: Refusal[] | undefined;
  /** This is true if a table that evolves could give some key a column. The encoder resets it for each message. */
  wantsColumn = false;
  /** For a table that evolves, this gains the path of each collected value. The encoder empties it. */
  readonly collected: string[] = [];
  /** This gives what the messages' own schema says of a row. */
  knownType: (() => KnownType | undefined) | undefined;
  private readonly evolves: boolean;
  private readonly rows: RowsSpec;
  private readonly remedy: Remedy;
  private readonly extra: Field | undefined;
  private readonly paths = new Set<string>();
  private refusal: Refusal | undefined;
  /** The collected text is built in SCRATCH, and ends at this address. */
  private to = SCRATCH;
  private readonly open: Level[] = [];

  constructor(rows: RowsSpec, remedy: Remedy, extra: Field | undefined, evolves: boolean) {
    this.evolves = evolves;
    this.rows = rows;
    this.remedy = remedy;
    this.extra = extra;
  }

  begin(): void {
    if (!this.any) return;
    this.any = false;
    this.refusal = undefined;
    this.to = SCRATCH;
    while (this.open.length > 0) this.open.pop();
  }

  /** Handles the key at `at`, whose value at `start` is not null. Returns the position after the value. */
  add(key: Key<Field>, at: number, start: number): number {
    const policy = this.rows.unknownFields;
    if (this.evolves) {
      const end = skipEmpty(start, this.rows);
      if (end >= 0) return end;
      const { owner, name } = key;
      key.isNew ??= newColumnName(name, this.rows) !== undefined && !fieldOf(owner, name, this.rows);
      this.wantsColumn ||= key.isNew;
      this.collected.push((key.path ??= owner.pathTo(shortened(name), false)));
    }
    const longNumbers = policy === 'collect' ? this.emptyNumberList() : undefined;
    const end = skipValue(start, key.owner.depth + 1, longNumbers);
    this.any = true;
    if (this.paths.size < MAX_PATHS)
      this.paths.add((key.path ??= key.owner.pathTo(shortened(key.name), false)));
    if (longNumbers) this.collect(key.owner, at, end, longNumbers);
    else if (policy === 'reject') this.refusal ??= this.refuse(key, start, end);
    if (policy === 'reject' && this.refusals && this.refusals.length < MAX_PATHS)
      this.refusals.push(this.refuse(key, start, end));
    return end;
  }

  /** Collects a value that has no place in its column, under this name, and returns the position after it. */
  addValue(owner: Field, name: string, start: number): number {
    const longNumbers = this.emptyNumberList();
    const end = skipValue(start, owner.depth + 1, longNumbers);
    this.any = true;
    if (this.evolves) this.collected.push(owner.pathTo(shortened(name), false));
    this.collect(owner, start, end, longNumbers, name);
    return end;
  }

  mark(): Mark {
    return { to: this.to, open: this.open.map((level) => ({ ...level })), collected: this.collected.length };
  }

  /** Forgets what was collected after the mark. */
  rewind({ to, open, collected }: Mark): void {
    this.to = to;
    this.open.splice(0, Infinity, ...open);
    this.collected.length = collected;
  }

  /** Ends a row, and returns its collected fields as JSON. Throws a Refusal if its unknown fields reject it. */
  finish(): Span | undefined {
    if (this.refusal) throw this.refusal;
    if (this.open.length === 0) return undefined;
    this.closeTo(0);
    return keepScratch(this.to);
  }

  /** Returns the paths seen since the last call. */
  takePaths(): string[] {
    const paths = [...this.paths];
    this.paths.clear();
    return paths;
  }

  /** Gives an empty list for `skipValue`. A table that evolves allows a bare NaN, whose column might be a FLOAT64. */
  private emptyNumberList(): number[] {
    if (!this.evolves) return [];
    UNUSUAL_NUMBERS.length = 0;
    return UNUSUAL_NUMBERS;
  }

  private suggestColumn(owner: Field, name: string, value: Span): NewColumn | undefined {
    const path = [...(owner.parent ? owner.path(false).split('.') : []), name];
    const known = path.reduce((outer, key) => outer?.member?.(key), this.knownType?.());
    if (value.end - value.start > SUGGESTED.maxBytes) return undefined;
    const sample = new Sample(this.rows, SUGGESTED);
    sample.addValue([name], value, known);
    const columns = sample.columns(Infinity);
    return countColumns(columns) <= SUGGESTED.maxColumns ? columns[0] : undefined;
  }

  private refuse({ owner, name }: Key<Field>, start: number, end: number): Refusal {
    const type = typeAt(start);
    const isInteger = type === 'number' && /^-?\d{1,19}$/.test(bytes.toString('latin1', start, end));
    const refusal = (reason: string, remedy?: string): Refusal =>
      new Refusal('unknownField', owner.pathTo(shortened(name)), reason, remedy);
    const similar = owner.child(name) ?? owner.child(snakeCase(shortened(name)));
    if (similar && (similar.source >= 0 || similar === this.extra))
      return refusal(
        'The sink fills the column of this name with something else. List the key in rows.drop, or give it another column in rows.columns.',
      );
    if (similar)
      return refusal(
        `The table has no such column, but it has ${similar.name}.`,
        'Set rows.names to snakeCase.',
      );
    const wanted = this.rows.names === 'snakeCase' ? snakeCase(shortened(name)) : shortened(name);
    return refusal(
      'The table has no such column. To store the message without one, set rows.unknownFields to ignore or collect.',
      this.remedy({
        parent: owner.path(false),
        name: wanted,
        type: isInteger ? 'integer' : type,
        column: this.suggestColumn(owner, name, { start, end }),
      }),
    );
  }

  /** A number that a JSON column would round becomes a string. Without a `name`, the text begins with its key. */
  private collect(owner: Field, at: number, end: number, longNumbers: number[], name?: string): void {
    this.enter(owner);
    this.closeTo(owner.depth + 1);
    this.separate();
    if (this.to + end - at + longNumbers.length + MARGIN_BYTES > SCRATCH + SCRATCH_BYTES) throw TOO_MUCH;
    if (name !== undefined) this.to += bytes.write(`${JSON.stringify(name)}:`, this.to);
    for (let index = 0; index < longNumbers.length; index += 2) {
      const [numberStart, numberEnd] = [longNumbers[index]!, longNumbers[index + 1]!];
      if (fitsJson(this.extra!, numberStart, numberEnd)) continue;
      this.append(at, numberStart, QUOTE);
      this.append(numberStart, (at = numberEnd), QUOTE);
    }
    this.append(at, end);
  }

  /** Members come in the message's order, so the text grows by closing some levels and opening others. */
  private enter(field: Field): void {
    const { parent, depth } = field;
    if (parent) this.enter(parent);
    const position = parent?.kind === 'list' ? parent.position : 0;
    const level = this.open.at(depth);
    if (level?.field === field && level.position === position) return;
    this.closeTo(depth);
    if (parent?.kind === 'list') {
      while (this.separate() < position) this.to += bytes.write('{}', this.to);
    } else if (parent) {
      this.separate();
      this.to += bytes.write(`${JSON.stringify(field.name)}:`, this.to);
    }
    view.setUint8(this.to++, field.kind === 'list' ? OPEN_ARRAY : OPEN_OBJECT);
    this.open.push({ field, position, members: 0 });
  }

  /** Begins a member of the innermost level, and returns its index. */
  private separate(): number {
    const index = this.open.at(-1)!.members++;
    if (index > 0) view.setUint8(this.to++, COMMA);
    return index;
  }

  private append(start: number, end: number, byte?: number): void {
    this.to = copy(start, end, this.to);
    if (byte !== undefined) view.setUint8(this.to++, byte);
  }

  /** In ASCII, each closing bracket comes two after its opening one. */
  private closeTo(depth: number): void {
    while (this.open.length > depth)
      view.setUint8(this.to++, (this.open.pop()!.field.kind === 'list' ? OPEN_ARRAY : OPEN_OBJECT) + 2);
  }
}
