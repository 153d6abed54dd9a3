// A batch has, for each leaf, the parts of a Parquet page. Those of several batches can be joined into
// one page as they are, so rows can wait on disk in batches of any size. All numbers have 32 bits.
//
//   batch   its length and its count of rows, then a piece for each leaf
//   piece   its count of levels and that of NULLs, then repetition levels, definition levels and values, each after its length
//
// Levels are in Parquet's runs, and values in its PLAIN encoding, except that a boolean takes a whole byte.
import { type Field, State } from '../../../rows/cells/field.ts';
import { storeTicks } from '../../../rows/cells/instants.ts';
import { copy, copyEight, memory, OUTPUT, OUTPUT_END } from '../../../rows/cells/memory.ts';
import { decimalWidth, isOptional } from './schema.ts';

const { view } = memory;
const { set: SET } = State;

export const BATCH_HEADER_BYTES = 8;
export const PIECE_HEADER_BYTES = 20;

/** Slots are the places at which the leaves below a field have a level: one for each row, or each element of a list. */
interface Slots {
  /** Each is an address or, if a NULL or an empty list ends the path early, the complement of its definition level. */
  readonly cells: Int32Array;
  /** Slots outside lists have no repetition levels. */
  readonly repetitions: Uint8Array | undefined;
  /** The depth is the number of lists around the slots. */
  readonly depth: number;
  /** One leaf at a time puts here its definition levels, and the cells that have a value. */
  readonly definitions: Uint8Array;
  readonly present: Int32Array;
}

class BatchFull {}

function slotsOf(cells: Int32Array, repetitions?: Uint8Array, depth = 0): Slots {
  const { length } = cells;
  return { cells, repetitions, depth, definitions: new Uint8Array(length), present: new Int32Array(length) };
}

function ensureRoom(end: number): void {
  if (end > OUTPUT_END) throw new BatchFull();
}

/** Returns the slots below an optional struct. */
function members(slots: Slots, offset: number, level: number): Slots {
  const cells = slots.cells.slice();
  for (let slot = 0; slot < cells.length; slot++)
    if (cells[slot]! >= 0 && view.getInt32(cells[slot]! + offset, true) !== SET) cells[slot] = ~level;
  return { ...slots, cells };
}

/** Returns the slots below a list. `level` is the definition level of an empty list. */
function elements({ cells: lists, repetitions: outer, depth }: Slots, offset: number, level: number): Slots {
  let total = 0;
  for (const list of lists) total += list < 0 ? 1 : view.getInt32(list + offset + 4, true) || 1;
  const cells = new Int32Array(total);
  const repetitions = new Uint8Array(total).fill(depth + 1);
  for (let slot = 0, next = 0; slot < lists.length; slot++) {
    const list = lists[slot]!;
    let element = list < 0 ? 0 : view.getInt32(list + offset + 8, true);
    repetitions[next] = outer ? outer[slot]! : 0;
    if (element === 0) cells[next++] = list < 0 ? list : ~level;
    for (; element !== 0; element = view.getInt32(element - 4, true)) cells[next++] = element;
  }
  return slotsOf(cells, repetitions, depth + 1);
}

// Each of the following functions writes at `to`, and returns the end.

function writeRun(level: number, count: number, to: number): number {
  ensureRoom(to);
  let header = count << 1;
  for (; header > 0x7f; header >>>= 7) view.setUint8(to++, header | 0x80);
  view.setUint16(to, header | (level << 8), true);
  return to + 2;
}

/** Parquet's other form, bit-packed levels, is padded at its end and so cannot be joined. */
function writeRuns(levels: Uint8Array, to: number): number {
  let first = 0;
  for (let slot = 1; slot < levels.length; slot++) {
    if (levels[slot] === levels[first]) continue;
    to = writeRun(levels[first]!, slot - first, to);
    first = slot;
  }
  return writeRun(levels[first]!, levels.length - first, to);
}

function writeSpans(cells: Int32Array, offset: number, to: number): number {
  for (let at = 0; at < cells.length; at++) {
    const start = view.getInt32(cells[at]! + offset + 4, true);
    const end = view.getInt32(cells[at]! + offset + 8, true);
    ensureRoom(to + end - start);
    view.setInt32(to, end - start, true);
    copy(start, end, to + 4);
    to += 4 + end - start;
  }
  return to;
}

/** Up to eight bytes are little-endian, as in the cell. A wider decimal is big-endian. */
function writeNumbers(cells: Int32Array, offset: number, width: number, to: number): number {
  ensureRoom(to + cells.length * width);
  for (let at = 0; at < cells.length; at++, to += width) {
    const value = cells[at]! + offset + 4;
    if (width <= 8) copyEight(value, to);
    else
      for (let done = 0; done < width; done += 8)
        view.setBigInt64(to + done, view.getBigInt64(value + width - 8 - done, true));
  }
  return to;
}

function writeTimes(cells: Int32Array, offset: number, nanoseconds: boolean, to: number): number {
  ensureRoom(to + cells.length * 8);
  for (let at = 0; at < cells.length; at++, to += 8) storeTicks(cells[at]! + offset, nanoseconds, to);
  return to;
}

function writeValues(field: Field, cells: Int32Array, offset: number, to: number): number {
  if (field.isSpan) return writeSpans(cells, offset, to);
  switch (field.kind) {
    case 'bool':
      return writeNumbers(cells, offset, 1, to);
    case 'date':
      return writeNumbers(cells, offset, 4, to);
    case 'integer':
    case 'float':
      return writeNumbers(cells, offset, 8, to);
    case 'decimal':
      return writeNumbers(cells, offset, decimalWidth(field), to);
    default:
      return writeTimes(cells, offset, field.nanoseconds, to);
  }
}

/** Puts the length of a part, which begins four bytes after `start`, in front of it. */
function closePart(start: number, end: number): number {
  ensureRoom(end);
  view.setInt32(start, end - start - 4, true);
  return end;
}

function areAllSet(cells: Int32Array, offset: number): boolean {
  for (let slot = 0; slot < cells.length; slot++)
    if (cells[slot]! < 0 || view.getInt32(cells[slot]! + offset, true) !== SET) return false;
  return true;
}

/** Fills `definitions` and `present`, and gives the used part of the latter. `level` is that of a value. */
function fillDefinitions(
  { cells, definitions, present }: Slots,
  offset: number,
  level: number,
  required: boolean,
): Int32Array {
  let count = 0;
  for (let slot = 0; slot < cells.length; slot++) {
    const cell = cells[slot]!;
    if (cell >= 0 && (required || view.getInt32(cell + offset, true) === SET)) {
      definitions[slot] = level;
      present[count++] = cell;
    } else definitions[slot] = cell < 0 ? ~cell : level - 1;
  }
  return present.subarray(0, count);
}

function writePiece(field: Field, slots: Slots, offset: number, level: number, to: number): number {
  const { cells, repetitions, definitions } = slots;
  const present = areAllSet(cells, offset) ? cells : fillDefinitions(slots, offset, level, field.required);
  view.setInt32(to, cells.length, true);
  view.setInt32(to + 4, cells.length - present.length, true);
  to = closePart(to + 8, repetitions ? writeRuns(repetitions, to + 12) : to + 12);
  to = closePart(
    to,
    present === cells ? writeRun(level, cells.length, to + 4) : writeRuns(definitions, to + 4),
  );
  return closePart(to, writeValues(field, present, offset, to + 4));
}

/** The field's cells are at `offset` from those of the slots, whose definition level is `outer`. */
function writeField(field: Field, slots: Slots, offset: number, outer: number, to: number): number {
  const level = outer + Number(isOptional(field));
  if (field.kind === 'list')
    return writeField(field.element, elements(slots, offset, level), 0, level + 1, to);
  if (field.children.length === 0) return writePiece(field, slots, offset, level, to);
  const inner = field.required ? slots : members(slots, offset, outer);
  for (const child of field.children) to = writeField(child, inner, offset + child.offset, level, to);
  return to;
}

/** Writes the batch at OUTPUT and returns its end, or undefined if it does not fit there. */
export function writeBatch(root: Field, records: readonly number[]): number | undefined {
  const slots = slotsOf(new Int32Array(records));
  let end = OUTPUT + BATCH_HEADER_BYTES;
  try {
    for (const field of root.children) end = writeField(field, slots, field.offset, 0, end);
  } catch (error) {
    if (error instanceof BatchFull) return undefined;
    throw error;
  }
  view.setInt32(OUTPUT, end - OUTPUT, true);
  view.setInt32(OUTPUT + 4, records.length, true);
  return end;
}
