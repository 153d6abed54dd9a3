// Change events in each format, and a source table that makes them at random.
import { rowOf } from '../../cli/check-row.ts';
import { bigQuerySinkSpec } from '../../crds/resources.ts';
import { tableResource } from '../../worker/google/table.ts';
import { copyPayload } from '../../worker/rows/decode/decoder.ts';
import { RowEncoder } from '../../worker/rows/encoder.ts';
import { layoutOf } from '../../worker/sinks/bigquery/layout.ts';
import { NAME, sliceOf } from '../rows/encode.ts';

export const START = Date.UTC(2026, 0);
export const keyed = (...columns) => ({ tableConstraints: { primaryKey: { columns } } });
export const columns = (types) =>
  Object.entries(types).map(([name, type]) => ({ name, ...(typeof type === 'string' ? { type } : type) }));

/** The source block of the change at this place in the log. Three changes make a transaction. */
export const SOURCES = {
  postgresql: (at) => ({ sequence: JSON.stringify([`${at - (at % 3)}`, `${at}`]), lsn: at }),
  mysql: (at) => ({
    file: `binlog.${999_998 + Math.floor(at / 60)}`,
    pos: (at % 60) - (at % 3),
    row: at % 3,
  }),
  sqlserver: (at) => {
    const lsn = (number) => `00000027:${number.toString(16).padStart(8, '0')}:0001`;
    return { commit_lsn: lsn(at - (at % 3) + 3), change_lsn: lsn(at), event_serial_no: 1 };
  },
};

export function debezium(
  op,
  before,
  after,
  { at = 3, time = START + at, connector = 'postgresql', ...more } = {},
) {
  const origin = { connector, name: 'shop', ts_ms: time, schema: 'public', table: 'orders' };
  return { before, after, source: { ...origin, ...SOURCES[connector]?.(at), ...more }, op, ts_ms: time };
}

export function withSchema(types, payload) {
  const fields = Object.entries(types).map(([field, type]) => ({ field, ...type }));
  const row = (field) => ({ type: 'struct', fields, optional: true, field });
  return { schema: { type: 'struct', fields: [row('before'), row('after')] }, payload };
}

export function iggyPostgres(operation_type, data, old_data = null) {
  return { table_name: 'orders', operation_type, timestamp: '2026-01-01T00:00:00Z', data, old_data };
}

export function sinkSpec(bigquery, more = {}) {
  const iggy = {
    url: 'http://iggy',
    credentialsSecretRef: { name: 'iggy' },
    stream: 'shop',
    topics: ['orders'],
  };
  return bigQuerySinkSpec.parse({ iggy, bigquery: { ...NAME, ...bigquery }, ...more });
}

/** The function gives the rows of a message, or its rejection. The table's key is `id`, unless `changes` has one. */
export function mirror(types, changes, rows = {}, decode = copyPayload) {
  const spec = sinkSpec({ changes, extendedTypes: true }, { rows });
  const table = tableResource.parse({
    schema: { fields: columns({ id: 'INT64', ...types }) },
    ...keyed(...(changes.key ?? ['id'])),
  });
  const layout = layoutOf(NAME, table, spec);
  const encoder = new RowEncoder(layout, spec);
  return (message) => {
    let found = [];
    const text = typeof message === 'string' ? message : JSON.stringify(message);
    const { rejected } = encoder.encode([sliceOf([text])], Infinity, decode, {
      onRecords: (records) => (found = records.map((record) => rowOf(layout.columns, encoder.root, record))),
      onUnknownFields: () => {},
    });
    return rejected[0] ?? found;
  };
}

/** The messages of one change, in each format. `at` counts the changes, and `time` is the database's clock. */
export const FORMATS = {
  ...Object.fromEntries(
    Object.keys(SOURCES).map((connector) => [
      connector,
      {
        changes: { format: 'debezium' },
        messages(old, row, at, time) {
          const event = (op, before, after) => debezium(op, before, after, { at, time, connector });
          if (old && row?.id === old.id) return [event('u', null, row)];
          const deletion = old ? [event('d', { id: old.id, note: null }, null), null] : [];
          return row ? [...deletion, event('c', null, row)] : deletion;
        },
      },
    ]),
  ),
  // One position for a whole transaction, whose statements each count their rows from 0.
  compressed: {
    changes: { format: 'debezium' },
    messages: (old, row, at, time) =>
      FORMATS.mysql.messages(old, row, at, time).map(
        (event) =>
          event && {
            ...event,
            source: { ...event.source, file: 'b.1', pos: at - (at % 20) },
            ts_us: START * 1000 + at,
          },
      ),
  },
  versions: {
    changes: { format: 'upsert', sequenceFrom: '$.version' },
    messages: (old, row, version) => FORMATS.upsert.messages(old, row).map((each) => ({ ...each, version })),
  },
  upsert: {
    changes: { format: 'upsert' },
    ordersByArrival: true,
    messages: (old, row) => [
      ...(old && old.id !== row?.id ? [{ id: old.id, _CHANGE_TYPE: 'DELETE' }] : []),
      ...(row ? [row] : []),
    ],
  },
  iggyPostgres: {
    changes: { format: 'iggyPostgres' },
    ordersByArrival: true,
    messages(old, row) {
      if (!row) return [iggyPostgres('DELETE', { id: old.id })];
      return [iggyPostgres(old ? 'UPDATE' : 'INSERT', row, old && old.id !== row.id ? { id: old.id } : null)];
    },
  },
};

export class SourceTable {
  changes = 0;
  time = START;
  #rows = new Map();
  #format;
  #random;
  #keys;

  constructor(format, random, keys) {
    this.#format = format;
    this.#random = random;
    this.#keys = keys;
  }

  /** As the stand-in shows them, in the order of their ids. */
  get rows() {
    return [...this.#rows.values()]
      .sort((a, b) => a.id - b.id)
      .map(({ id, note }) => ({ id: String(id), note }));
  }

  /** Inserts, updates or deletes a row, or changes its key, and gives the payloads for that. */
  change() {
    const { below } = this.#random;
    const at = ++this.changes;
    const draw = below(this.#keys ** 2 * 4);
    const [id, other, roll] = [
      draw % this.#keys,
      Math.floor(draw / this.#keys) % this.#keys,
      Math.floor(draw / this.#keys ** 2),
    ];
    const old = this.#rows.get(id);
    const row =
      old && roll === 0
        ? undefined
        : { id: old && roll === 1 && !this.#rows.has(other) ? other : id, note: `change ${at}` };
    this.#rows.delete(id);
    if (row) this.#rows.set(row.id, row);
    return this.#format.messages(old, row, at, ++this.time).map((message) => JSON.stringify(message));
  }
}
