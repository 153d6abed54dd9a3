// This module makes a scanned row a change: it fills its type, its sequence number, and the mark of a deleted row.
import { parsePath } from '../../../crds/json-path.ts';
import { BLANK_TEXTS, type Field, foldCase, placeText, setState, State, stateOf } from '../cells/field.ts';
import { DAY, storeInstant } from '../cells/instants.ts';
import { Literal } from '../cells/json-text.ts';
import { allocate, memory } from '../cells/memory.ts';
import type { RowText } from '../reshape/reshaper.ts';
import { setText } from '../scan/metadata.ts';
import { missingValue } from '../scan/scanner.ts';
import { CHANGE_SEQUENCE, CHANGE_TYPE, missingKey, type MirrorSpec } from './change.ts';

const { view } = memory;

const [UPSERT, DELETE] = [new Literal('UPSERT'), new Literal('DELETE')];
const RESERVED =
  'The sink fills this column under bigquery.changes, so a row may not set it. List the key in rows.drop.';

/**
 * Protobuf wants a REQUIRED column even in a delete, which ignores its value. A time gets today's date, since a
 * partitioned table can refuse a distant one.
 */
function setBlank(field: Field, record: number): void {
  const cell = record + field.offset;
  const { kind } = field;
  setState(cell, State.set);
  if (field.isSpan) setText(field, record, placeText(BLANK_TEXTS[kind] ?? ''));
  else if (kind === 'date' || kind === 'datetime' || kind === 'timestamp')
    storeInstant(field, cell, Math.floor(Date.now() / 1000 / DAY) * DAY, 0);
  else for (const child of field.mandatory) setBlank(child, cell);
}

export class ChangeRecords {
  /** This class fills these columns. Each has its name in lower case, and the reason that a message may not set it. */
  readonly reserved: readonly (readonly [string, string])[];
  /** This key of a row gives its version, and so needs no column. */
  readonly versionKey: string | undefined;
  private readonly type: Field;
  private readonly sequence: Field;
  private readonly mark: Field | undefined;
  private readonly key: readonly Field[];
  private readonly mandatory: readonly Field[];

  /** This class takes over the check of the root's mandatory fields, since a delete needs none but the key. */
  constructor(root: Field, { format, key, deletes, deletedColumn, sequenceFrom = '$' }: MirrorSpec) {
    this.type = root.child(CHANGE_TYPE)!;
    this.sequence = root.child(CHANGE_SEQUENCE)!;
    this.mark = deletes === 'mark' ? root.child(deletedColumn) : undefined;
    this.reserved = [this.type, this.sequence, ...(this.mark ? [this.mark] : [])].map(({ name }) => [
      foldCase(name),
      RESERVED,
    ]);
    const [first, ...others] = parsePath(sequenceFrom);
    this.versionKey = format === 'upsert' && others.length === 0 ? first?.toString() : undefined;
    this.key = key.flatMap((name) => root.child(name) ?? []);
    this.mandatory = root.mandatory;
    root.mandatory = [];
    // A database's JSON column arrives as a string of its text.
    for (const { element, source, sourceKey } of format === 'upsert' ? [] : root.children)
      if (element.kind === 'json' && (source < 0 || sourceKey !== undefined)) element.format ??= 'jsonText';
  }

  /** Throws a Refusal or a Full. */
  finish(record: number, { isDelete, sequence }: NonNullable<RowText['change']>): void {
    const { mark } = this;
    const removes = isDelete && !mark;
    const start = allocate(8);
    setText(this.type, record, { start, end: (removes ? DELETE : UPSERT).write(start) });
    setText(this.sequence, record, sequence);
    if (mark) {
      setState(record + mark.offset, State.set);
      view.setInt32(record + mark.offset + 4, Number(isDelete), true);
    }
    for (const { name, offset } of this.key)
      if (stateOf(record + offset) !== State.set) throw missingKey(name, isDelete);
    for (const field of this.mandatory) {
      if (stateOf(record + field.offset) === State.set) continue;
      if (!removes) throw missingValue(field);
      setBlank(field, record);
    }
  }
}
