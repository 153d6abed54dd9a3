// In this format a message is a whole row. The keys that BigQuery itself knows mark a delete and give an order.
import { foldCase, type Span } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { malformed, Refusal } from '../cells/refusal.ts';
import { isNull, textOf, typeAt } from '../scan/json.ts';
import { CHANGE_SEQUENCE, CHANGE_TYPE, type ChangeFormat, type Mirror } from './change.ts';
import { membersOf } from './members.ts';
import type { Member } from './parts.ts';
import { isGivenSequence } from './sequence.ts';

const { view } = memory;

const NOT_A_ROW = malformed('The message is not a JSON object.');
const UNKNOWN_TYPE = new Refusal('invalidValue', CHANGE_TYPE, 'Expected UPSERT or DELETE, once.');
const UNUSED_SEQUENCE = new Refusal(
  'invalidValue',
  CHANGE_SEQUENCE,
  `The sink orders changes by something else. To use this number, set bigquery.changes.sequenceFrom to $.${CHANGE_SEQUENCE}.`,
);

function isNamed({ name }: Member, wanted: string): boolean {
  return name.length === wanted.length && foldCase(name) === foldCase(wanted);
}

function hasZeroByte(word: number): boolean {
  return ((word - 0x01010101) & ~word & 0x80808080) !== 0;
}

/** Returns whether any string begins with an underscore or an escape, as BigQuery's keys must. */
function mayHaveBigQueryKey({ start, end }: Span): boolean {
  for (let at = start; at < end; at += 4) {
    const quotes = view.getInt32(at, true) ^ 0x22222222;
    const next = view.getInt32(at + 1, true);
    if (hasZeroByte(quotes | (next ^ 0x5f5f5f5f)) || hasZeroByte(quotes | (next ^ 0x5c5c5c5c))) return true;
  }
  return false;
}

export function upsert(mirror: Mirror): ChangeFormat {
  const takesSequence = isGivenSequence(mirror.settings.sequenceFrom);
  return (event) => {
    if (typeAt(event.start) !== 'object') throw NOT_A_ROW;
    if (!mayHaveBigQueryKey(event)) return [{ row: [], whole: event, isDelete: false }];
    const row: Member[] = [];
    let type: string | undefined;
    for (const member of membersOf(event)!) {
      if (isNamed(member, CHANGE_TYPE)) {
        if (type !== undefined) throw UNKNOWN_TYPE;
        type = isNull(member.start) ? 'upsert' : foldCase(textOf(member));
      } else if (!isNamed(member, CHANGE_SEQUENCE)) row.push(member);
      else if (!takesSequence && !isNull(member.start)) throw UNUSED_SEQUENCE;
    }
    if (type === 'delete') return [{ row: mirror.deleted(row), isDelete: true }];
    if (type !== undefined && type !== 'upsert') throw UNKNOWN_TYPE;
    return [{ row, isDelete: false }];
  };
}
