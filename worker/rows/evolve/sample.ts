// A Sample gathers the values that have no column, from any number of rows, and says which columns they need.
import type { ColumnSpec, RowsSpec } from '../../../crds/rows.ts';
import type { EvolveSpec } from '../../../crds/table-schema.ts';
import { type Field, foldCase, type Span } from '../cells/field.ts';
import { stringAt, typeAt, visitValues, visitMembers } from '../scan/json.ts';
import { fieldOf, type Naming, newColumnName } from '../scan/names.ts';
import { isRead } from '../scan/sources.ts';
import type { ColumnType, KnownType, NewColumn } from './columns.ts';
import { MAX_KEYS, ObservedKey, type TypeRules } from './observed-key.ts';
import { scalarType, skipEmpty } from './values.ts';

/** This bounds a sample's memory. Further keys are found when the messages are encoded again. */
const MAX_SEEN_KEYS = 20_000;

interface Place {
  readonly seen: ObservedKey;
  /** This is the table's field for the value, if it has one. */
  readonly field: Field | undefined;
  readonly known: KnownType | undefined;
  readonly depth: number;
}

function askedType({ format, timeZone, hmacSecretRef }: ColumnSpec): ColumnType | undefined {
  if (hmacSecretRef) return 'STRING';
  if (format === 'hex' || format === 'base64') return 'BYTES';
  if (format === 'jsonText') return 'JSON';
  if (timeZone) return 'TIMESTAMP';
  return format && (format === 'epochDays' ? 'DATE' : 'TIMESTAMP');
}

/** Keeps the columns that fit in `room`. Those nearer the top come first, and a STRUCT needs at least one field. */
function columnsThatFit(top: ObservedKey, columns: readonly NewColumn[], room: number): NewColumn[] {
  const taken = new Set<NewColumn>();
  let level = columns.map((column) => ({ column, owner: top, needs: [] as NewColumn[] }));
  while (level.length > 0) {
    level = level.flatMap(({ column, owner, needs }) => {
      const seen = owner.members!.get(foldCase(column.name))!;
      const lacking = [...needs, ...(seen.exists ? [] : [column])].filter((each) => !taken.has(each));
      if (!column.fields && taken.size + lacking.length <= room) for (const each of lacking) taken.add(each);
      return (column.fields ?? []).map((field) => ({
        column: field,
        owner: seen.elements ?? seen,
        needs: lacking,
      }));
    });
  }
  const kept = (column: NewColumn): NewColumn[] => {
    const fields = column.fields?.flatMap(kept);
    if (fields) return fields.length > 0 ? [{ ...column, fields }] : [];
    return taken.has(column) ? [column] : [];
  };
  return columns.flatMap(kept);
}

export class Sample {
  private readonly rows: RowsSpec;
  private readonly rules: TypeRules;
  private readonly root: Field | undefined;
  private readonly top = new ObservedKey('');
  private keys = 0;
  private reads: readonly number[] = [];

  /** `root` has the columns that exist. */
  constructor(rows: RowsSpec, { maxDepth }: Pick<EvolveSpec, 'maxDepth'>, root?: Field) {
    const asked = (rows.columns ?? []).flatMap((column) => {
      const type = askedType(column);
      return type ? [[foldCase(column.name), type] as const] : [];
    });
    this.rows = rows;
    this.rules = { maxDepth, asked: new Map(asked) };
    this.root = root;
    this.top.exists = true;
  }

  /** The row must be a checked object. `reads` are the parts of it that rows.columns puts elsewhere. */
  addRow(row: Span, known: KnownType | undefined, reads: readonly number[] = []): void {
    this.reads = reads;
    this.add({ seen: this.top, field: this.root, known, depth: 0 }, row);
    this.reads = [];
  }

  /** Adds a checked value for the column that has exactly this path. */
  addValue(path: readonly string[], value: Span, known: KnownType | undefined, position = 0): void {
    if (skipEmpty(value.start, this.rows) >= 0) return;
    let place: Place | undefined = { seen: this.top, field: this.root, known: undefined, depth: 0 };
    for (const key of path) {
      if (place?.field?.kind === 'list') return;
      place &&= this.enter(place, key, position, {});
    }
    if (place) this.add({ ...place, known }, value);
  }

  /** Returns at most `room` new columns. */
  columns(room: number): NewColumn[] {
    return columnsThatFit(this.top, this.top.columns(this.rules), room);
  }

  private add(place: Place, value: Span): void {
    const { seen, field, known } = place;
    const isArray = typeAt(value.start) === 'array';
    if (field && isArray !== (field.kind === 'list')) return;
    if (!field) seen.known.add(known?.type);
    if (!isArray) return this.addElement(place, value);
    const elements = { ...place, seen: field ? seen : (seen.elements ??= new ObservedKey('')) };
    visitValues(value.start, (start, end) => this.addElement(elements, { start, end }));
  }

  private addElement(place: Place, { start, end }: Span): void {
    const { seen, field, depth } = place;
    const type = typeAt(start);
    if (type === 'object') {
      seen.members ??= new Map();
      if (field || depth <= this.rules.maxDepth) this.addMembers(place, start);
    } else if (field) return;
    else if (type === 'null' || type === 'array') seen.isIrregular = true;
    else seen.scalars.add(scalarType(start, end));
  }

  private addMembers(owner: Place, at: number): void {
    const added = new Set<ObservedKey>();
    let position = 0;
    visitMembers(at, (key, start, end) => {
      position++;
      if (skipEmpty(start, this.rows) >= 0 || (owner.field && isRead(this.reads, start))) return;
      const place = this.enter(owner, stringAt(key), position, this.rows, added);
      if (place) this.add(place, { start, end });
    });
  }

  /** Returns undefined if nothing under the key can get a column. Of keys that share one, only the first counts. */
  private enter(
    owner: Place,
    key: string,
    position: number,
    naming: Naming,
    added?: Set<ObservedKey>,
  ): Place | undefined {
    const field = owner.field && fieldOf(owner.field.element, key, naming);
    if (field && (field.element.kind !== 'struct' || field.source >= 0)) return undefined;
    const name = field?.name ?? newColumnName(key, naming);
    const members = (owner.seen.members ??= new Map<string, ObservedKey>());
    if (name === undefined) return void (owner.seen.hasKeyWithoutName = true);
    let seen = members.get(foldCase(name));
    if (!seen) {
      const isMap = members.size > MAX_KEYS && !owner.seen.exists && owner.known?.type !== 'STRUCT';
      if (isMap || this.keys === MAX_SEEN_KEYS) return undefined;
      this.keys++;
      members.set(foldCase(name), (seen = new ObservedKey(name)));
    }
    if (added?.has(seen)) return undefined;
    added?.add(seen);
    seen.exists = field !== undefined;
    if (name < seen.name) seen.name = name;
    seen.position = Math.min(seen.position, position);
    return { seen, field, known: owner.known?.member?.(key), depth: owner.depth + 1 };
  }
}
