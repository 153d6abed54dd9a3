// This format refuses the rows that BigQuery would refuse or lose. It writes the others as Arrow, and switches to
// Protobuf if Arrow is wasteful or unsafe. It never switches back, since each writer schema costs a connection.
import type { Table } from '../../google/table.ts';
import { type Field, secondsOf, State, stateOf } from '../../rows/cells/field.ts';
import { check, Refusal } from '../../rows/cells/refusal.ts';
import type { Format, Reject } from '../../rows/store.ts';
import { ArrowFormat } from './arrow/format.ts';
import type { RowsBatch } from './batch.ts';
import { PartitionWindow } from './partition-window.ts';
import { ProtobufFormat } from './protobuf/format.ts';

const NO_COLUMN = new Refusal(
  'missingValue',
  null,
  'The message leaves every column to its default, and BigQuery takes no row without a column. Add a column that has no default, such as iggy_offset.',
);

export class BigQueryFormat implements Format<RowsBatch> {
  private readonly root: Field;
  private readonly maxBytes: number;
  private readonly partitioning: Table['timePartitioning'];
  private readonly partitionField: Field | undefined;
  private readonly allHaveDefaults: boolean;
  /** Google's own client sends these as unset Protobuf fields. Nothing says that an Arrow schema may leave them out. */
  private readonly requiredWithDefaults: readonly Field[];
  private readonly arrow: ArrowFormat;
  private protobuf: ProtobufFormat | undefined;
  /** The window is worked out once for each pass. */
  private window: PartitionWindow | undefined;

  constructor(root: Field, table: Table, maxBytes: number, first: RowsBatch['format']) {
    this.root = root;
    this.maxBytes = maxBytes;
    this.partitioning = table.timePartitioning;
    this.partitionField = root.child(table.timePartitioning?.field ?? '');
    this.allHaveDefaults = root.children.every((field) => field.hasDefault);
    this.requiredWithDefaults = table.schema.fields
      .filter(({ mode, defaultValueExpression }) => mode === 'REQUIRED' && defaultValueExpression)
      .flatMap(({ name }) => root.child(name) ?? []);
    this.arrow = new ArrowFormat(root, maxBytes);
    this.protobuf = first === 'protobuf' ? new ProtobufFormat(root, maxBytes) : undefined;
  }

  get isColumnar(): boolean {
    return !this.protobuf || this.arrow.bytes > 0;
  }

  get bytes(): number {
    return this.arrow.bytes + (this.protobuf?.bytes ?? 0);
  }

  add(records: readonly number[], index: number, sourceBytes: number): void {
    const { partitionField: field, root, arrow } = this;
    for (let row = 0; row < records.length; row++) {
      const record = records[row]!;
      if (field && stateOf(record + field.offset) === State.set) {
        this.window ??= new PartitionWindow(this.partitioning!, Date.now());
        check(field, this.window.problem(secondsOf(record + field.offset)));
      }
      if (this.allHaveDefaults && takesEveryDefault(root, record)) throw NO_COLUMN;
    }
    if (!this.protobuf && (arrow.isWasteful || arrow.disagree(records) || this.omitsRequired(records[0]!)))
      this.protobuf = new ProtobufFormat(root, this.maxBytes);
    if (this.protobuf) this.protobuf.add(records, index);
    else arrow.add(records, index, sourceBytes);
  }

  flush(reject: Reject): RowsBatch[] {
    this.window = undefined;
    // The Protobuf rows must leave OUTPUT before Arrow uses it.
    const rows = this.protobuf?.flush() ?? [];
    return [...this.arrow.flush(reject), ...rows];
  }

  private omitsRequired(record: number): boolean {
    for (const field of this.requiredWithDefaults) if (field.takesDefault(record)) return true;
    return false;
  }
}

function takesEveryDefault(root: Field, record: number): boolean {
  return root.children.every((field) => field.takesDefault(record));
}
