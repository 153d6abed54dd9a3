// This format makes one batch for each period of the rows' time column. A period is the span of one folder.
import { fixedBytes, type Group, inHalves } from '../../../rows/arrow/columns.ts';
import { type Field, flattened, secondsOf, State, stateOf } from '../../../rows/cells/field.ts';
import { OUTPUT, OUTPUT_END } from '../../../rows/cells/memory.ts';
import type { Batch, Format, Reject } from '../../../rows/store.ts';
import { PIECE_HEADER_BYTES, writeBatch } from './batch.ts';

export interface PeriodBatch extends Batch {
  /** Periods count from 1970. A message with no time, or with rows in several periods, has null. */
  readonly period: number | null;
}

type PeriodGroup = Group & Pick<PeriodBatch, 'period'>;

/** Finds the field of a dotted name, and where its cell lies in a record. */
export function findField(root: Field, name: string): { field: Field; offset: number } | undefined {
  let [field, offset] = [root as Field | undefined, 0];
  for (const step of root.child(name) ? [name] : name.split('.')) {
    field = field?.child(step);
    offset += field?.offset ?? 0;
  }
  return field && { field, offset };
}

export class PeriodFormat implements Format<PeriodBatch> {
  readonly isColumnar = true;
  bytes = 0;
  private readonly root: Field;
  private readonly emptyBatchBytes: number;
  private readonly emptyRowBytes: number;
  private readonly time: { readonly offset: number; readonly seconds: number } | undefined;
  private groups = new Map<PeriodBatch['period'], PeriodGroup>();
  private last: PeriodGroup | undefined;

  constructor(root: Field, timeColumn: string | undefined, seconds: number | undefined) {
    const time = timeColumn === undefined ? undefined : findField(root, timeColumn);
    this.root = root;
    this.emptyBatchBytes = PIECE_HEADER_BYTES * flattened(root.children).length;
    this.emptyRowBytes = Math.ceil(fixedBytes(root));
    this.time = time && seconds ? { offset: time.offset, seconds } : undefined;
  }

  add(records: readonly number[], index: number, sourceBytes: number): void {
    let period = this.periodOf(records[0]!);
    for (let row = 1; row < records.length; row++) if (this.periodOf(records[row]!) !== period) period = null;
    let group = period === this.last?.period ? this.last : this.groups.get(period);
    if (!group) {
      this.groups.set(period, (group = { period, records: [], indexes: [] }));
      this.bytes += this.emptyBatchBytes;
    }
    this.last = group;
    for (let row = 0; row < records.length; row++) {
      group.records.push(records[row]!);
      group.indexes.push(index);
    }
    this.bytes += records.length * this.emptyRowBytes + sourceBytes;
  }

  flush(reject: Reject): PeriodBatch[] {
    const { groups } = this;
    this.groups = new Map();
    this.last = undefined;
    this.bytes = 0;
    const write = (records: readonly number[]): number | undefined => writeBatch(this.root, records);
    return [...groups].flatMap(([period, group]) =>
      inHalves(write, group, OUTPUT_END - OUTPUT, reject).map((batch) => ({ ...batch, period })),
    );
  }

  private periodOf(record: number): PeriodBatch['period'] {
    const { time } = this;
    if (!time || stateOf(record + time.offset) !== State.set) return null;
    return Math.floor(secondsOf(record + time.offset) / time.seconds);
  }
}
