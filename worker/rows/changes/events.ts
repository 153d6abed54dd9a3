// This module lists the events of a decoded message. It knows no table, so routing shares it.
import type { ChangesSpec } from '../../../crds/changes.ts';
import type { RowsSpec } from '../../../crds/rows.ts';
import type { Span } from '../cells/field.ts';
import { hasBytes, memory } from '../cells/memory.ts';
import { documentsOf } from '../reshape/documents.ts';
import { Reshaper } from '../reshape/reshaper.ts';
import { isNull, skipSpace, typeAt } from '../scan/json.ts';
import type { Event } from './change.ts';
import { isControlEvent } from './debezium.ts';
import { Parts } from './parts.ts';

const { view } = memory;

const ENVELOPE_KEYS = ['"schema"', '"payload"'].map((key) => Buffer.from(key));
const ENVELOPE = new Parts({ schema: 'repeated', payload: 'value', op: 'value' });

function unwrapped(document: Span): Event | undefined {
  const key = skipSpace(document.start + 1);
  const isEnvelope =
    typeAt(document.start) === 'object' &&
    ENVELOPE_KEYS.some((text) => hasBytes(key, key + text.length, text));
  if (!isEnvelope) return document;
  const [schema, payload, op] = ENVELOPE.of(document);
  if (op) return document;
  if (!payload) return undefined;
  view.setUint8(payload.end, 0);
  return { start: payload.start, end: payload.end, schema };
}

export class Events {
  private readonly rows: RowsSpec;
  private readonly isDebezium: boolean;
  private readonly filter: Reshaper | undefined;

  constructor(rows: RowsSpec, { format }: ChangesSpec) {
    const { where } = rows;
    this.rows = rows;
    this.isDebezium = format === 'debezium';
    this.filter = where?.length
      ? new Reshaper({ ...rows, lines: undefined, avro: undefined, drop: undefined, columns: undefined })
      : undefined;
  }

  /** Lists the events but tombstones and what rows.where skips. It edits the text, and may throw as the scanner does. */
  of(start: number, end: number): Event[] {
    const events: Event[] = [];
    for (const document of documentsOf(this.rows, start, end)) {
      const text = { start: skipSpace(document.start), end: document.end };
      const isTombstone =
        text.start === text.end || (isNull(text.start) && skipSpace(text.start + 4) === text.end);
      const event = this.isDebezium ? (isTombstone ? undefined : unwrapped(text)) : text;
      if (event && (!this.filter || this.filter.selects(event.start, event.end))) events.push(event);
    }
    return events;
  }

  /** Returns whether the message changes any row. Throws what `of` throws. */
  selects(start: number, end: number): boolean {
    return this.of(start, end).some((event) => !this.isDebezium || !isControlEvent(event));
  }
}
