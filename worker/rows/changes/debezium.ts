// This module reads Debezium's change events.
import type { Span } from '../cells/field.ts';
import { malformed, Refusal } from '../cells/refusal.ts';
import { isNull, textOf } from '../scan/json.ts';
import {
  type Change,
  type ChangeFormat,
  type Event,
  keyOnlyDelete,
  type Mirror,
  replicaIdentityFull,
} from './change.ts';
import { readRowSchema, type RowSchema } from './connect-schema.ts';
import { hasFillerKey, isBlank, isKeyOnly } from './debezium-blanks.ts';
import { type DebeziumEvent, isPostgres, positionReader, readEvent } from './debezium-position.ts';
import { isPlaceholder, typedValue, untypedValue } from './debezium-values.ts';
import { byName, cachedByBytes, membersOf } from './members.ts';
import { type Member, Parts } from './parts.ts';

const CACHED_SCHEMAS = 8;
const TABLE = new Parts({ source: { schema: 'value', table: 'value' } });
/** A schema change and a transaction's boundary have these keys. */
const CONTROL_EVENT_KEYS = [
  ['ddl', 'source'],
  ['status', 'id', 'event_count'],
];
/** Among changes at one position, a snapshot's row comes first, and the delete of a key before its insert. */
const [READ, DELETE, UPSERT] = [0, 1, 2];
/** Debezium has a placeholder for arrays of these kinds. For any other array it sends null. */
const ARRAYS_WITH_PLACEHOLDER = ['text', 'integer', 'bytes', 'json'];

const NOT_AN_EVENT = malformed(
  'The message is not a Debezium change event: it needs op, and a row in after or before. Turn off the ExtractNewRecordState transform, or for whole rows set bigquery.changes.format to upsert.',
);
const TRUNCATE = new Refusal(
  'invalidValue',
  null,
  'The source table was truncated, and BigQuery takes no such change, so the old rows are still in this table. Suspend the sink, drop the table and create it again, and replay from the message after this one.',
);

/** Returns whether Debezium sends the event beside the changes of rows, as it does a heartbeat. */
export function isControlEvent(event: Span, { op } = readEvent(event)): boolean {
  if (op !== undefined) return op === 'm';
  const keys = byName(membersOf(event));
  return (
    (keys.size === 1 && keys.has('ts_ms')) ||
    CONTROL_EVENT_KEYS.some((names) => names.every((name) => keys.has(name)))
  );
}

function fullRows(event: Event): string {
  return replicaIdentityFull(...TABLE.of(event).map((name) => name && textOf(name)));
}

export function debezium(mirror: Mirror): ChangeFormat {
  const { settings } = mirror;
  const positionOf = positionReader(settings);
  const schemaOf = cachedByBytes(CACHED_SCHEMAS, readRowSchema);

  function converted(row: readonly Member[], schema: RowSchema | undefined): readonly Member[] {
    for (const member of row) {
      const { field, isStored } = mirror.use(member.name);
      if (!isStored) continue;
      const type = schema?.fields.get(member.name);
      member.json = type
        ? typedValue(member, type, field, member.name)
        : field && untypedValue(member, field, settings);
    }
    return row;
  }

  /** Takes from the old row each value that PostgreSQL left out because it is large and has not changed. */
  function completed(row: Member[], old: Member[] | undefined, event: Event): Member[] {
    if (!row.some(isPlaceholder)) return row;
    return row.map((member) => {
      if (!isPlaceholder(member) || !mirror.use(member.name).isStored) return member;
      const former = old?.find(({ name }) => name === member.name);
      if (former && !isNull(former.start) && !isPlaceholder(former) && !isBlank(former)) return former;
      throw new Refusal(
        'missingValue',
        member.name,
        'The event has a placeholder for a large value that did not change, and storing it would destroy that value. Have PostgreSQL send whole rows, and then update this row again.',
        fullRows(event),
      );
    });
  }

  function checkNullArrays(row: readonly Member[], event: Event, parts: DebeziumEvent): void {
    for (const { name, start } of row) {
      const field = isNull(start) ? mirror.use(name).field : undefined;
      if (field?.kind !== 'list' || ARRAYS_WITH_PLACEHOLDER.includes(field.element.kind)) continue;
      if (!mirror.use(name).isStored || !isPostgres(parts)) continue;
      throw new Refusal(
        'invalidValue',
        field.name,
        'In an array of this type, Debezium sends null both for NULL and for a large value that did not change. Have PostgreSQL send whole rows, or set bigquery.changes.trustNulls to true if the arrays are never large.',
        fullRows(event),
      );
    }
  }

  function checkOldKey(old: readonly Member[], schema: RowSchema | undefined, event: Event): void {
    if (!hasFillerKey(old, mirror, schema)) return;
    throw new Refusal(
      'missingValue',
      null,
      "The old row's key has a value such as 0, which Debezium also makes up for a column that PostgreSQL did not send, so it may name the wrong row. Make bigquery.changes.key the source's primary key, or have PostgreSQL send whole rows. If either holds already, set bigquery.changes.trustNulls to true.",
      fullRows(event),
    );
  }

  return (event) => {
    const parts = readEvent(event);
    const { op, before, after } = parts;
    if (op === 't') throw TRUNCATE;
    if (isControlEvent(event, parts)) return [];
    const given = op === 'u' || op === 'c' || op === 'r' ? after?.members : undefined;
    if (!given && op !== 'd') throw NOT_AN_EVENT;
    const schema = event.schema && schemaOf(event.schema);
    const position = settings.sequenceFrom === undefined ? positionOf(parts) : undefined;
    const change = (row: readonly Member[], rank: number): Change => ({
      row: converted(row, schema),
      whole: row === given ? after : undefined,
      isDelete: rank === DELETE,
      position,
      rank,
      known: schema?.known,
    });
    const old = before?.members;
    const mayBePartial = old !== undefined && !settings.trustNulls && isPostgres(parts);
    if (!given) {
      if (mayBePartial) checkOldKey(old, schema, event);
      if (mayBePartial && settings.deletes === 'mark' && isKeyOnly(old, mirror, schema))
        throw keyOnlyDelete(fullRows(event));
      return [change(completed([...mirror.deleted(old ?? [])], undefined, event), DELETE)];
    }
    if (op === 'r') return [change(given, READ)];
    const row = completed(given, old, event);
    if (op === 'u' && !old && !settings.trustNulls) checkNullArrays(row, event, parts);
    const moved = old && mirror.underOldKey(old, row);
    if (moved && mayBePartial) checkOldKey(old, schema, event);
    return moved ? [change(moved, DELETE), change(row, UPSERT)] : [change(row, UPSERT)];
  };
}
