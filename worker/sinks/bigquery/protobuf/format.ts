// This format writes Protobuf rows, which omit missing values. A request says for each column whether that means NULL
// or the default, so only rows that disagree about this need separate requests, and all share one writer schema. An
// empty list looks like an absent one, so a list takes its default only by being left out of that schema.
import { type Field, State, stateOf } from '../../../rows/cells/field.ts';
import { type Full, memory, OUTPUT, requestFull } from '../../../rows/cells/memory.ts';
import { Refusal } from '../../../rows/cells/refusal.ts';
import type { Format } from '../../../rows/store.ts';
import { acquire } from '../../../runtime/release.ts';
import { type RowsBatch, shapeOf } from '../batch.ts';
import { descriptorOf } from './descriptor.ts';
import { ValueWriter } from './rows.ts';

const { bytes } = memory;

/** These bits say what leaving a column out must mean. A column that has a value needs neither. */
const [NULL, DEFAULT] = [1, 2];
/** Each column that a request lists as taking its default costs this much beside its name. */
const LISTING_BYTES = 12;
/** A row is tried against this many groups, so that rows which all disagree cost no more than linear time. */
const TRIED_GROUPS = 32;

interface Group {
  /** Each column that has a default has its bits here. */
  readonly missingValues: Uint8Array;
  readonly indexes: number[];
  /** A run is a range of the group's rows in OUTPUT. */
  readonly runs: [start: number, end: number][];
}

type WriterSchema = Pick<RowsBatch, 'schema' | 'shape'>;

function writerSchema(root: Field, omitted: readonly Field[]): WriterSchema {
  const schema = descriptorOf(root, omitted);
  return { schema, shape: shapeOf(schema) };
}

function mixedDefaults({ name }: Field): Refusal {
  return new Refusal(
    'invalidValue',
    name,
    'Some rows of the message leave the column to its default and others do not, in a way that one request cannot say. Give the key in all its rows or in none, or set bigquery.missingValue to nullValue.',
  );
}

export class ProtobufFormat implements Format<RowsBatch> {
  readonly isColumnar = false;
  bytes = 0;
  private readonly writer: ValueWriter;
  private readonly root: Field;
  private readonly whole: WriterSchema;
  private readonly withDefaults: readonly Field[];
  private readonly missingValues: Uint8Array;
  private readonly limit: number;
  private readonly full: Full;
  private groups: Group[] = [];

  /** The schema and the rows of each request fit `maxBytes` together. */
  constructor(root: Field, maxBytes: number) {
    this.writer = new ValueWriter(root);
    this.root = root;
    this.whole = writerSchema(root, []);
    this.withDefaults = root.children.filter((field) => field.hasDefault);
    this.missingValues = new Uint8Array(this.withDefaults.length);
    const listing = this.withDefaults.reduce(
      (sum, { name }) => sum + Buffer.byteLength(name) + LISTING_BYTES,
      0,
    );
    this.limit = OUTPUT + maxBytes - this.whole.schema.length - listing;
    this.full = requestFull(maxBytes);
  }

  add(records: readonly number[], index: number): void {
    const start = OUTPUT + this.bytes;
    let end = start;
    for (let row = 0; row < records.length; row++) {
      if ((end = this.writer.write(records[row]!, end, this.limit)) > this.limit) throw this.full;
    }
    const { indexes, runs } = this.groupOf(records);
    this.bytes = end - OUTPUT;
    const run = runs.at(-1);
    for (let row = 0; row < records.length; row++) indexes.push(index);
    if (run?.[1] === start) run[1] = end;
    else runs.push([start, end]);
  }

  flush(): RowsBatch[] {
    const { groups } = this;
    this.groups = [];
    this.bytes = 0;
    return groups.map(({ missingValues, indexes, runs }) => {
      const rows = acquire(runs.reduce((sum, [start, end]) => sum + end - start, 0));
      const size = runs.reduce((to, [start, end]) => to + bytes.copy(rows, to, start, end), 0);
      const defaults = this.withDefaults.filter((_, at) => missingValues[at] === DEFAULT);
      const lists = defaults.filter(({ kind }) => kind === 'list');
      const defaulted = defaults.filter(({ kind }) => kind !== 'list').map(({ name }) => name);
      const schema = lists.length > 0 ? writerSchema(this.root, lists) : this.whole;
      return { format: 'protobuf', ...schema, bytes: rows.subarray(0, size), indexes, defaulted };
    });
  }

  private groupOf(records: readonly number[]): Group {
    const { missingValues, withDefaults, groups } = this;
    for (let at = 0; at < missingValues.length; at++) {
      const field = withDefaults[at]!;
      let missingValue = 0;
      for (const record of records) {
        if (field.kind === 'list' || stateOf(record + field.offset) !== State.set)
          missingValue |= field.takesDefault(record) ? DEFAULT : NULL;
      }
      if (missingValue === (NULL | DEFAULT)) throw mixedDefaults(field);
      missingValues[at] = missingValue;
    }
    for (let tried = Math.max(0, groups.length - TRIED_GROUPS); tried < groups.length; tried++) {
      if (merge(groups[tried]!.missingValues, missingValues)) return groups[tried]!;
    }
    groups.push({ missingValues: missingValues.slice(), indexes: [], runs: [] });
    return groups.at(-1)!;
  }
}

/** Adds a row's needs to a group's, unless they disagree. */
function merge(group: Uint8Array, row: Uint8Array): boolean {
  for (let at = 0; at < row.length; at++) if ((group[at]! | row[at]!) === (NULL | DEFAULT)) return false;
  for (let at = 0; at < row.length; at++) group[at]! |= row[at]!;
  return true;
}
