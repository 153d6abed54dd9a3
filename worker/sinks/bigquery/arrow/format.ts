// This format writes rows as Arrow record batches. Only a column that is left out of the writer schema takes its
// default, so rows are grouped by the defaults that they need.
import type { Field } from '../../../rows/cells/field.ts';
import type { Format, Reject } from '../../../rows/store.ts';
import { type RowsBatch, shapeOf } from '../batch.ts';
import { type ArrowSchema, fixedBytes, type Group, writeBatches } from '../../../rows/arrow/columns.ts';
import { batchTemplate, schemaMessage } from '../../../rows/arrow/ipc.ts';

/** A shape is a writer schema, which has the columns that a group of rows does not leave to their defaults. */
interface Shape extends ArrowSchema {
  readonly key: string;
}

const REMEMBERED_SHAPES = 16;
/** With more shapes than this, requests grow small and connections many. */
const FEW_SHAPES = 4;
/** Rows whose NULLs take at least this much, and this many times their messages' size, are mostly padding. */
const SPARSE = { rowBytes: 512, factor: 4, totalBytes: 256 * 1024 };

export class ArrowFormat implements Format<RowsBatch> {
  readonly isColumnar = true;
  bytes = 0;
  /** This turns true for good once the rows have needed many writer schemas, or have been mostly NULLs. */
  isWasteful = false;
  /** A row of only NULLs takes this many bytes. */
  private readonly emptyRowBytes: number;
  private readonly root: Field;
  private readonly maxBytes: number;
  private readonly withDefaults: readonly Field[];
  private readonly shapes = new Map<string, Shape>();
  /** A group's key lists the columns that its rows leave out. */
  private groups = new Map<string, Group>();
  private lastGroup: Group | undefined;
  private readonly shapesSeen = new Set<string>();
  /** The padding is the size of the NULLs of all rows so far, less an allowance for their messages' size. */
  private padding = 0;

  /** The schema and the record batch of each request fit `maxBytes` together. */
  constructor(root: Field, maxBytes: number) {
    this.root = root;
    this.maxBytes = maxBytes;
    this.withDefaults = root.children.filter((field) => field.hasDefault);
    this.emptyRowBytes = Math.ceil(fixedBytes(root));
  }

  /** Tells whether only some of the records leave a column to its default, so that they cannot share a request. */
  disagree(records: readonly number[]): boolean {
    return (
      records.length > 1 &&
      this.withDefaults.some((field) =>
        records.some((record) => field.takesDefault(record) !== field.takesDefault(records[0]!)),
      )
    );
  }

  /** The records must not `disagree`. */
  add(records: readonly number[], index: number, sourceBytes: number): void {
    const group =
      this.withDefaults.length === 0 && this.lastGroup ? this.lastGroup : this.groupOf(records[0]!);
    for (let row = 0; row < records.length; row++) {
      group.records.push(records[row]!);
      group.indexes.push(index);
    }
    const emptyBytes = records.length * this.emptyRowBytes;
    this.bytes += emptyBytes + sourceBytes;
    if (this.emptyRowBytes < SPARSE.rowBytes) return;
    this.padding += emptyBytes - SPARSE.factor * sourceBytes;
    this.isWasteful ||= this.padding > SPARSE.totalBytes;
  }

  flush(reject: Reject): RowsBatch[] {
    const { groups } = this;
    this.groups = new Map();
    this.lastGroup = undefined;
    this.bytes = 0;
    return [...groups].flatMap(([omitted, group]) => {
      const shape = this.shape(omitted, group.records[0]!);
      const common = { format: 'arrow', shape: shape.key, schema: shape.schema } as const;
      return writeBatches(shape, group, this.maxBytes, reject).map((batch) => ({ ...common, ...batch }));
    });
  }

  private groupOf(record: number): Group {
    let omitted = '';
    this.withDefaults.forEach((field, position) => {
      if (field.takesDefault(record)) omitted += String.fromCharCode(position);
    });
    this.isWasteful ||= this.shapesSeen.add(omitted).size > FEW_SHAPES;
    if (!this.groups.has(omitted)) this.groups.set(omitted, { records: [], indexes: [] });
    return (this.lastGroup = this.groups.get(omitted)!);
  }

  /** `record` is any record that omits these columns. */
  private shape(omitted: string, record: number): Shape {
    let shape = this.shapes.get(omitted);
    if (!shape) {
      const fields = this.root.children.filter((field) => !field.takesDefault(record));
      const schema = schemaMessage(fields);
      shape = { key: shapeOf(schema), fields, schema, template: batchTemplate(fields) };
      if (this.shapes.size === REMEMBERED_SHAPES) this.shapes.clear();
      this.shapes.set(omitted, shape);
    }
    return shape;
  }
}
