// Ordinary settings and messages that could cost far more than `flat`. A feature adds its row here.
import { gzipSync } from 'node:zlib';
import avro from 'avsc';
import protobuf from 'protobufjs';
import { exactLong } from '../worker/rows/decode/avro-json.ts';
import { updateOf, updateWithSchema } from './debezium.ts';
import {
  meanBytes,
  parseExactly,
  Random,
  type SchemaField,
  toPayload,
  type Workload,
  workload,
} from './workloads.ts';

export interface Variant {
  readonly title: string;
  /** The most CPU time that it should take, as a multiple of that for `flat`. */
  readonly limit: number;
  readonly load: () => Workload;
}

type Message = Record<string, unknown>;

/** `flat`, with each message changed to what is sent and, if that differs, to the row that it must become. */
function flatWith(
  change: (message: Message, random: Random) => [sent: Message | Buffer, row?: Message],
): Workload {
  const { fields, payloads } = workload('flat');
  const random = new Random();
  const changed = payloads.map((payload) => change(parseExactly(payload), random));
  return {
    fields,
    payloads: changed.map(([sent]) => (Buffer.isBuffer(sent) ? sent : toPayload(sent))),
    expected: changed.map(([sent, row = sent]) => toPayload(row)),
  };
}

function withColumns(load: Workload, more: SchemaField[]): Workload {
  return { ...load, fields: [...load.fields, ...more] };
}

/** By column, in SQL and as its value. */
const DEFAULTS: Record<string, [string, unknown]> = {
  user_id: ['0', 0],
  session: ["'none'", 'none'],
  event: ["'page_view'", 'page_view'],
  name: ["'guest'", 'guest'],
  country: ["'US'", 'US'],
  amount: ['0', 0],
  quantity: ['1', 1],
  score: ['0.5', 0.5],
  is_member: ['FALSE', false],
  note: ["'none'", 'none'],
};

function omittedDefaults(): Workload {
  const load = flatWith((message, random) => {
    const row = { ...message };
    for (const [name, [, value]] of Object.entries(DEFAULTS))
      if (random.below(2) === 0) [message[name], row[name]] = [undefined, value];
    return [message, row];
  });
  const fields = load.fields.map((field) => ({
    ...field,
    defaultValueExpression: DEFAULTS[field.name]?.[0],
  }));
  return { ...load, fields };
}

/** Columns of strings and integers in turn, of which each message fills some at random. */
export function sparse(width: number, present: number, textLength: number): Workload {
  const random = new Random();
  const fields = Array.from({ length: width }, (_, index) => ({
    name: `c${index}`,
    type: index % 2 === 0 ? 'STRING' : 'INT64',
  }));
  const message = (): Message => {
    const chosen = new Set<SchemaField>();
    while (chosen.size < present) chosen.add(random.pick(fields));
    return Object.fromEntries(
      [...chosen].map(({ name, type }) => [
        name,
        type === 'STRING' ? random.digits(textLength, 36) : random.below(1e9),
      ]),
    );
  };
  return { fields, payloads: Array.from({ length: 5000 }, () => toPayload(message())) };
}

const HEADERS = {
  'content-type': 'application/json',
  source: 'checkout-service',
  traceparent: '00-7c1e5b0a92d34f68b1c7e09a5d3f2468-5e8a13c9b7d20f46-01',
};

function withHeaders(load: Workload): Workload {
  const text = (value: string): { kind: string; value: Buffer } => ({
    kind: 'string',
    value: Buffer.from(value),
  });
  return {
    ...load,
    headers: Object.entries(HEADERS).map(([key, value]) => ({ key: text(key), value: text(value) })),
  };
}

function namedZone(): Workload {
  const timeZone = 'America/New_York';
  const local = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  // The times of `flat` end in August, before any hour is repeated.
  return flatWith((message) => {
    const utc = message.created_at as string;
    return [
      { ...message, created_at: `${local.format(new Date(utc))}${utc.slice(19, -1)} ${timeZone}` },
      message,
    ];
  });
}

function rfc2822(): Workload {
  return flatWith((message) => {
    const utc = `${(message.created_at as string).slice(0, 19)}Z`;
    const created_at = new Date(utc).toUTCString().replace('GMT', '+0000');
    return [
      { ...message, created_at },
      { ...message, created_at: utc },
    ];
  });
}

function routed(): Workload {
  const routes = Array.from({ length: 50 }, (_, index) => ({ value: `event_${index}`, table: `t${index}` }));
  const load = flatWith((message, random) => [{ ...message, event: random.pick(routes).value }]);
  return { ...load, routing: { by: 'field', key: 'event', routes } };
}

const EVENT_PROTO = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Event {
  int64 id = 1; google.protobuf.Timestamp created_at = 2; int64 user_id = 3; string session = 4; string event = 5;
  string name = 6; string country = 7; string amount = 8; int32 quantity = 9; double score = 10; bool is_member = 11;
  string note = 12;
}`;

function protobufPayloads(): Workload {
  const root = protobuf.Root.fromJSON(protobuf.common.get('google/protobuf/timestamp.proto')!);
  const type = protobuf.parse(EVENT_PROTO, root, { keepCase: true }).root.lookupType('Event');
  const load = flatWith((message) => {
    const utc = message.created_at as string;
    const plain = {
      ...JSON.parse(JSON.stringify(message)),
      id: JSON.stringify(message.id),
      amount: JSON.stringify(message.amount),
      created_at: { seconds: Math.floor(Date.parse(utc) / 1000), nanos: Number(utc.slice(20, -1)) * 1000 },
    };
    return [Buffer.from(type.encode(type.fromObject(plain)).finish()), message];
  });
  const configMapRef = { name: 'proto', key: 'event.proto' };
  return {
    ...load,
    rows: { protobuf: { configMapRef, message: 'Event' } },
    configMaps: { proto: { 'event.proto': EVENT_PROTO } },
  };
}

function collected(): Workload {
  const load = flatWith((message, random) => {
    const extra = {
      campaign: `spring-${random.digits(3)}`,
      retries: random.below(4),
      debug: { build: random.digits(7, 16) },
    };
    return [
      { ...message, ...extra },
      { ...message, extra },
    ];
  });
  const rows = { unknownFields: 'collect', extraColumn: 'extra' };
  return { ...withColumns(load, [{ name: 'extra', type: 'JSON' }]), rows };
}

/** The envelope's type comes first and its tenant last, so that no part of it can be passed over. */
function enveloped(): Workload {
  const load = flatWith((message, random) => {
    const tenant = `tenant-${random.digits(2)}`;
    return [
      { type: 'event', payload: message, tenant },
      { ...message, tenant },
    ];
  });
  const where = [{ path: '$.type', operator: 'In', values: ['event', 'refund'] }];
  const rows = { where, root: '$.payload', columns: [{ name: 'tenant', from: '$.tenant' }] };
  return { ...withColumns(load, [{ name: 'tenant', type: 'STRING' }]), rows };
}

function gzipped(): Workload {
  return { ...flatWith((message) => [gzipSync(toPayload(message)), message]), rows: { compression: 'gzip' } };
}

function avroPayloads(): Workload {
  const types: Record<string, unknown> = {
    INT64: 'long',
    FLOAT64: 'double',
    BOOL: 'boolean',
    TIMESTAMP: { type: 'long', logicalType: 'timestamp-micros' },
  };
  const { fields } = workload('flat', 1);
  const schema = JSON.stringify({
    type: 'record',
    name: 'Event',
    fields: fields.map(({ name, type }) => ({ name, type: types[type] ?? ['null', 'string'] })),
  });
  const type = avro.Type.forSchema(JSON.parse(schema), {
    typeHook: (part) => ((part as unknown) === 'long' ? exactLong() : undefined),
  });
  const datum = (message: Message, { name, type: column }: SchemaField): unknown => {
    const value = message[name] ?? null;
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (value === null || column === 'BOOL') return value;
    if (column === 'TIMESTAMP')
      return Date.parse(`${text.slice(0, 19)}Z`) * 1000 + Number(text.slice(20, -1));
    return column === 'INT64' ? BigInt(text) : column === 'FLOAT64' ? Number(text) : text;
  };
  const load = flatWith((message) => [
    type.toBuffer(Object.fromEntries(fields.map((field) => [field.name, datum(message, field)]))),
    message,
  ]);
  const configMapRef = { name: 'avro', key: 'event.avsc' };
  return { ...load, rows: { avro: { configMapRef } }, configMaps: { avro: { 'event.avsc': schema } } };
}

/** The partitions repeat the same payloads, so this key keeps every row for the check. */
const PLACE_KEY = ['iggy_partition_id', 'iggy_offset'];

function debeziumUpdates(eventOf: (after: Message, lsn: number) => Message): Workload {
  let lsn = 22_997_272;
  const load = flatWith((after) => [eventOf(after, (lsn += 312)), after]);
  return { ...load, changes: { format: 'debezium', key: PLACE_KEY } };
}

/** Changes should move at least half as many bytes of payload in a CPU second as `flat` does. */
function halfAsFast(title: string, load: () => Workload): Variant {
  return {
    title,
    load,
    get limit() {
      return Number(((2 * meanBytes(load())) / meanBytes(workload('flat'))).toFixed(2));
    },
  };
}

export const VARIANTS: Record<string, Variant> = {
  defaults: { title: '10 columns with defaults, omitted at random', limit: 2, load: omittedDefaults },
  sparse: { title: '1,000 columns, 10 present', limit: 3, load: () => sparse(1000, 10, 36) },
  headersStored: {
    title: 'Three headers, stored',
    limit: 2,
    load: () =>
      withColumns(withHeaders(flatWith((message) => [message, { ...message, iggy_headers: HEADERS }])), [
        { name: 'iggy_headers', type: 'JSON' },
      ]),
  },
  headersIgnored: {
    title: 'Three headers, not stored',
    limit: 1.5,
    load: () => withHeaders(workload('flat')),
  },
  namedZone: { title: 'Times in a named zone', limit: 1.5, load: namedZone },
  rfc2822: { title: 'Times in RFC 2822', limit: 1.5, load: rfc2822 },
  routing: { title: 'Routing by field over 50 tables', limit: 2, load: routed },
  protobuf: { title: 'Protobuf payloads', limit: 1.5, load: protobufPayloads },
  avro: { title: 'Avro datums', limit: 1.5, load: avroPayloads },
  reshaped: { title: 'An envelope, with `where`, `root` and `from`', limit: 1 / 0.7, load: enveloped },
  evolve: {
    title: '`schema.evolve`, once the table has every column',
    limit: 1.5,
    load: () => ({ ...workload('flat'), schema: { evolve: {} } }),
  },
  debezium: halfAsFast("Debezium's updates, without a schema", () => debeziumUpdates(updateOf)),
  debeziumSchema: halfAsFast("Debezium's updates, with their schema", () =>
    debeziumUpdates(updateWithSchema),
  ),
  upsert: halfAsFast('Whole rows as upserts', () => ({
    ...workload('flat'),
    changes: { format: 'upsert', key: PLACE_KEY },
  })),
  gzip: { title: 'Each message in gzip', limit: 4, load: gzipped },
  collect: { title: '`unknownFields: collect`, with three such fields', limit: 1.5, load: collected },
};
