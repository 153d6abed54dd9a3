// A RecordReader turns a message in INPUT into a record of cells for each row, which a store then formats.
import { isAssigned, type RowsSpec } from '../../../crds/rows.ts';
import type { Page } from '../../iggy/page.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { duplicate, type Field, flattened, foldCase, type Span, State, stateOf } from '../cells/field.ts';
import { allocate, memory } from '../cells/memory.ts';
import { check, malformed, Refusal } from '../cells/refusal.ts';
import { CHANGE_TYPE, type MirrorSpec } from '../changes/change.ts';
import { ChangeRecords } from '../changes/record.ts';
import { ChangeReshaper } from '../changes/reshaper.ts';
import type { Decoder } from '../decode/decoder.ts';
import { knownAt } from '../evolve/columns.ts';
import { skipEmpty } from '../evolve/values.ts';
import { pathKeys } from '../reshape/path-tree.ts';
import { Reshaper, reshapes, type RowText } from '../reshape/reshaper.ts';
import { checkDocument, expectEnd, skipByteOrderMark, skipSpace, typeAt } from './json.ts';
import { jsonNumbersProblem } from './json-numbers.ts';
import { Metadata, metadataNames, setObject, setText } from './metadata.ts';
import { Scanner } from './scanner.ts';
import { type Remedy, UnknownFields } from './unknown-fields.ts';

export interface RecordOptions {
  /** The root must have the columns that these settings name, with kinds that fit. */
  readonly rows: RowsSpec;
  readonly remedy: Remedy;
  /** This top-level key is not unknown, even if it has no field. */
  readonly routingField?: string | undefined;
  /** The store computes these columns, so they are not among the fields. */
  readonly computed: readonly string[];
  readonly evolves: boolean;
  readonly changes?: MirrorSpec | undefined;
}

const { view } = memory;

const { OPEN_OBJECT } = ASCII;
const CHANGE_REASON =
  'The key marks a database change, and this sink only adds rows, so it would store a delete or an update as a new row. To apply such changes, set bigquery.changes; otherwise send only new rows, without the key.';
const NO_KNOWN_KEY = new Refusal(
  'unknownField',
  null,
  'No key of the message has a column, so under rows.unknownFields: ignore its row would hold nothing. If the row is wrapped in an envelope, set rows.root; otherwise add columns, or set rows.unknownFields to collect.',
);

function notAnObject({ root }: RowsSpec, at: number): Refusal {
  const isArray = typeAt(at) === 'array';
  const reason = root
    ? `What rows.root finds is not a JSON object.${isArray ? ' For a row from each element, end the path in [*].' : ''}`
    : `The message is not a JSON object. ${isArray ? 'For a row from each element, set rows.root to $[*]. ' : ''}To store any payload, set rows.mode to raw.`;
  return malformed(reason);
}

export class RecordReader {
  readonly unknown: UnknownFields;
  readonly isRaw: boolean;
  /** This is true if a payload need not be UTF-8. */
  readonly takesAnyBytes: boolean;
  private readonly root: Field;
  private readonly scanner: Scanner;
  private readonly rows: RowsSpec;
  private readonly reshaper: Reshaper | undefined;
  /** This list is reused for every message that is one row, which saves an allocation. */
  private readonly single = [0];
  /** This is the record that was scanned while the message was being reshaped, or 0. */
  private early = 0;
  private end = 0;
  private readonly metadata: Metadata | undefined;
  private readonly changes: ChangeRecords | undefined;
  private readonly payload: Field | undefined;
  private readonly extra: Field | undefined;
  /** Under `unknownFields: ignore`, a row must fill one of these. The list is empty if the table only has metadata. */
  private readonly needsOneOf: readonly Field[];
  /** In a table that evolves, rows.columns fills these columns, which the table does not have yet. */
  private readonly withoutField: readonly { readonly name: string; readonly source: number }[];

  constructor(root: Field, { rows, remedy, routingField, computed, evolves, changes }: RecordOptions) {
    const metadata = new Metadata(root, metadataNames(rows));
    const filled = metadata.fields;
    this.root = root;
    this.rows = rows;
    if (changes) this.reshaper = new ChangeReshaper(root, rows, changes);
    else this.reshaper = reshapes(rows) ? new Reshaper(rows) : undefined;
    if (rows.columns?.some(({ header, hmacSecretRef }) => header !== undefined && hmacSecretRef))
      metadata.headersOf = (page, index) => this.reshaper!.hashedHeaders(page, index);
    this.metadata = filled.length > 0 ? metadata : undefined;
    this.isRaw = rows.mode === 'raw';
    this.payload = this.isRaw ? root.child(rows.payloadColumn) : undefined;
    this.takesAnyBytes = this.payload?.kind === 'bytes' && !rows.avro && !this.reshaper?.readsJson;
    this.extra = this.isRaw || rows.extraColumn === undefined ? undefined : root.child(rows.extraColumn);
    root.mandatory = root.mandatory.filter((field) => field !== this.extra && !filled.includes(field));
    this.changes = changes && new ChangeRecords(root, changes);
    const constants = (rows.columns ?? [])
      .filter((column) => isAssigned(column) && !column.from)
      .map(({ name }) => root.child(name));
    const ownFields = new Set([...filled, ...constants, this.extra]);
    this.needsOneOf =
      rows.unknownFields === 'ignore' ? root.children.filter((field) => !ownFields.has(field)) : [];
    this.unknown = new UnknownFields(rows, remedy, this.extra, evolves);
    const sources = new Set(flattened(root.children).map(({ source }) => source));
    this.withoutField = (evolves ? (rows.columns ?? []) : [])
      .filter(isAssigned)
      .flatMap(({ name }, source) => (sources.has(source) ? [] : { name, source }));
    this.scanner = new Scanner(root, {
      unknown: this.unknown,
      rows,
      hidden: [this.extra, ...(evolves ? filled : [])],
      ignoredKeys: evolves
        ? []
        : [routingField, this.changes?.versionKey].filter((name) => name !== undefined),
      reserved: new Map([
        ...(root.child(CHANGE_TYPE) ? [] : [[foldCase(CHANGE_TYPE), CHANGE_REASON] as const]),
        ...(this.changes?.reserved ?? []),
        ...(evolves ? [] : filled).map(({ name }) => [foldCase(name), ownedBySink(name)] as const),
        ...computed.map(
          (name) => [foldCase(name), 'The table computes this column, so a message may not set it.'] as const,
        ),
      ]),
    });
    // Fields inside a struct are assigned as the scan leaves it, and so need their values before it begins.
    const assignsInside = flattened(root.children).some((field) => field.assigned.length > 0);
    if (!this.isRaw && !assignsInside && !changes)
      this.reshaper?.offerEarly((start) => this.scanEarly(start));
  }

  private scanEarly(start: number): number {
    if (view.getUint8(start) !== OPEN_OBJECT) return -1;
    this.unknown.begin();
    return this.scanner.scan(start, this.end, (this.early = allocate(this.root.size)));
  }

  begin({ numberOf, hmacKeys, knownType }: Decoder): void {
    this.unknown.knownType = () => knownAt(knownType?.(), this.rows.root);
    this.scanner.numberOf = numberOf;
    if (this.reshaper) this.reshaper.editor.keys = hmacKeys;
  }

  /** Returns a message's records, in a list that lasts until the next call. Throws a Refusal, a Malformed or a Full. */
  read(page: Page, index: number, start: number, end: number): readonly number[] {
    this.early = 0;
    this.end = end;
    if (this.reshaper) return this.readRows(this.reshaper.rowsOf(page, index, start, end), page, index);
    const record = (this.single[0] = this.readRow(start, end));
    this.metadata?.fill(page, index, record, 0);
    return this.single;
  }

  private readRows(rows: readonly RowText[], page: Page, index: number): number[] {
    return rows.map((row, position) => {
      try {
        const record = this.readRow(row.start, row.end, row);
        this.metadata?.fill(page, index, record, position);
        this.changes?.finish(record, row.change!);
        return record;
      } catch (error) {
        if (!(error instanceof Refusal) || rows.length === 1) throw error;
        const { cause, column, reason, remedy } = error.rejection;
        const where = `This is row ${position} of the message, counted from 0.`;
        throw new Refusal(cause, column, `${reason} ${where}`, remedy);
      }
    });
  }

  private readRow(start: number, end: number, row?: RowText): number {
    const record = this.early || allocate(this.root.size);
    const isChecked = this.reshaper?.readsJson === true;
    if (this.payload) {
      fillRaw(this.payload, record, isChecked ? terminated(start, end) : { start, end });
      if (row) this.scanner.finish(record, row);
      return record;
    }
    if (!this.early) {
      const first = skipSpace(skipByteOrderMark(start));
      if (view.getUint8(first) !== OPEN_OBJECT) throw notAnObject(this.rows, first);
      this.unknown.begin();
      const after = this.scanner.scan(first, end, record, row);
      if (!isChecked) expectEnd(after, end);
    }
    this.scanner.finish(record, row);
    if (row && this.withoutField.length > 0) this.collectAssigned(row);
    const collected = this.unknown.finish();
    if (this.extra) setObject(this.extra, record, collected);
    if (this.unknown.any && !collected && isBlank(this.needsOneOf, record)) throw NO_KNOWN_KEY;
    return record;
  }

  private collectAssigned({ values }: RowText): void {
    for (const { name, source } of this.withoutField) {
      const value = values[source];
      if (!value || skipEmpty(value.start, this.rows) >= 0) continue;
      this.unknown.addValue(this.root, name, value.start);
      this.unknown.wantsColumn = true;
    }
  }

  /** Call this when the cells have been freed. */
  forgetCells(): void {
    this.metadata?.forgetCells();
  }

  /** Ends a pass, and gives the paths of its unknown fields. */
  finish(): string[] {
    this.forgetCells();
    this.scanner.keys.trim();
    pathKeys.trim();
    return this.unknown.takePaths();
  }
}

function isBlank(fields: readonly Field[], record: number): boolean {
  return fields.length > 0 && fields.every(({ offset }) => stateOf(record + offset) === State.absent);
}

function ownedBySink(column: string): string {
  const setting =
    foldCase(column) === 'iggy_headers' ? 'rows.includeHeaders to false' : 'rows.metadata to none';
  return `The sink fills this column, so a message may not set it. Rename the key, or set ${setting}.`;
}

/** Copies a value and ends the copy with a zero byte, so that it can be read as a document. */
function terminated(start: number, end: number): Span {
  const text = duplicate(start, end);
  view.setUint8(text.end, 0);
  return text;
}

function fillRaw(field: Field, record: number, { start, end }: Span): void {
  const longNumbers: number[] = [];
  if (field.kind === 'json') checkDocument((start = skipByteOrderMark(start)), end, longNumbers);
  check(field, jsonNumbersProblem(field, longNumbers));
  setText(field, record, { start, end });
}
