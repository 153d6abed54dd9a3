// A ChangeReshaper turns change events into the JSON of their rows, to which rows.drop and rows.columns apply.
import { parsePath } from '../../../crds/json-path.ts';
import { isAssigned, type RowsSpec } from '../../../crds/rows.ts';
import type { Page } from '../../iggy/page.ts';
import { type Field, foldCase, type Span } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { Finder, repeatedKey } from '../reshape/finder.ts';
import { MAX_ROWS, Reshaper, type RowText, TOO_MANY_ROWS } from '../reshape/reshaper.ts';
import { isNull } from '../scan/json.ts';
import { type Change, type ChangeFormat, Mirror, missingKey, type MirrorSpec } from './change.ts';
import { debezium } from './debezium.ts';
import { Events } from './events.ts';
import { iggyPostgres } from './iggy-postgres.ts';
import { membersOf, objectOf } from './members.ts';
import { arrivalOf } from './order-watch.ts';
import { givenSequence, isGivenSequence, positionOfVersion, sequenceOf } from './sequence.ts';
import { upsert } from './upsert.ts';

const { view } = memory;

const FORMATS = { debezium, iggyPostgres, upsert };

export class ChangeReshaper extends Reshaper {
  private readonly events: Events;
  private readonly mirror: Mirror;
  private readonly read: ChangeFormat;
  private readonly version: Finder | undefined;
  private readonly isSequenceGiven: boolean;
  /** A table that evolves does not have these columns of its key yet. */
  private readonly keysWithoutColumn: readonly string[];

  constructor(root: Field, rows: RowsSpec, settings: MirrorSpec) {
    super({ ...rows, where: undefined, lines: undefined, avro: undefined });
    const { format, key, sequenceFrom } = settings;
    const assigned = (rows.columns ?? []).filter(isAssigned).map(({ name }) => foldCase(name));
    this.events = new Events(rows, settings);
    this.mirror = new Mirror(root, rows, settings);
    this.read = FORMATS[format](this.mirror);
    if (sequenceFrom !== undefined)
      this.version = new Finder([{ steps: parsePath(sequenceFrom), purpose: 'find' }]);
    this.isSequenceGiven = isGivenSequence(sequenceFrom);
    this.keysWithoutColumn = key.filter((name) => !root.child(name) && !assigned.includes(foldCase(name)));
  }

  override rowsOf(page: Page, index: number, start: number, end: number): RowText[] {
    const rows: RowText[] = [];
    for (const event of this.events.of(start, end)) {
      for (const change of this.read(event)) {
        if (rows.length === MAX_ROWS) throw TOO_MANY_ROWS;
        if (this.keysWithoutColumn.length > 0) this.checkKeysWithoutColumn(change);
        const { isDelete, known } = change;
        const sequence = this.sequenceOf(event, change, page, index, rows.length);
        const text = objectOf(change.row, change.whole);
        // The event has been read, and a zero byte ends the scan of its row.
        view.setUint8(text.end, 0);
        for (const { start, end, values, reads } of super.rowsOf(page, index, text.start, text.end))
          rows.push({ start, end, values, reads, change: { isDelete, sequence, known } });
      }
    }
    return rows;
  }

  private sequenceOf(event: Span, change: Change, page: Page, index: number, row: number): Span {
    if (this.isSequenceGiven) return givenSequence(this.versionOf(event));
    const place = this.version ? { position: positionOfVersion(this.versionOf(event)) } : change;
    return sequenceOf(place, arrivalOf(page, index), page.offset(index), row);
  }

  private versionOf({ start, end }: Span): Span | undefined {
    const [value, second] = this.version!.find(start, end).matches[0] ?? [];
    if (second) throw repeatedKey(this.mirror.settings.sequenceFrom!);
    return value && !isNull(value.start) ? value : undefined;
  }

  private checkKeysWithoutColumn({ row, whole, isDelete }: Change): void {
    const given = (whole ? membersOf(whole)! : row)
      .filter(({ start }) => !isNull(start))
      .map(({ name }) => this.mirror.use(name).key);
    const lacking = this.keysWithoutColumn.find((name) => !given.includes(name));
    if (lacking !== undefined) throw missingKey(lacking, isDelete);
  }
}
