// The rows of `flat` as Debezium's connector for PostgreSQL sends their updates.
type Row = Record<string, unknown>;

const INT64 = { type: 'int64' };
const STRING = { type: 'string' };

function struct(name: string, types: Record<string, object>): object {
  const fields = Object.entries(types).map(([field, type]) => ({ ...type, optional: true, field }));
  return { type: 'struct', fields, name };
}

const ROW = struct('shop.public.events.Value', {
  id: INT64,
  created_at: { ...STRING, name: 'io.debezium.time.ZonedTimestamp', version: 1 },
  user_id: INT64,
  session: { ...STRING, name: 'io.debezium.data.Uuid', version: 1 },
  event: STRING,
  name: STRING,
  country: STRING,
  amount: {
    type: 'bytes',
    name: 'org.apache.kafka.connect.data.Decimal',
    version: 1,
    parameters: { scale: '2', 'connect.decimal.precision': '12' },
  },
  quantity: { type: 'int32' },
  score: { type: 'double' },
  is_member: { type: 'boolean' },
  note: STRING,
});

export function updateOf(after: Row, lsn: number): Row & { source: Row } {
  const ts_ms = 1_780_000_000_000 + lsn;
  const source = {
    version: '3.0.8.Final',
    connector: 'postgresql',
    name: 'shop',
    ts_ms,
    snapshot: 'false',
    db: 'shop',
    sequence: `["${lsn - 48}","${lsn}"]`,
    schema: 'public',
    table: 'events',
    txId: lsn >> 8,
    lsn,
    xmin: null,
  };
  return { before: null, after, source, transaction: null, op: 'u', ts_ms };
}

/** In Kafka Connect's envelope, where a decimal is the base64 of its cents. */
export function updateWithSchema(after: Row, lsn: number): Row {
  const cents = Buffer.alloc(4);
  cents.writeInt32BE(Math.round(100 * Number(JSON.stringify(after.amount))));
  const payload = updateOf({ ...after, amount: cents.toString('base64') }, lsn);
  const origin = Object.entries(payload.source).map(([key, value]) => [
    key,
    typeof value === 'string' ? STRING : INT64,
  ]);
  const schema = struct('shop.public.events.Envelope', {
    before: ROW,
    after: ROW,
    source: struct('io.debezium.connector.postgresql.Source', Object.fromEntries(origin)),
    transaction: struct('event.block', { id: STRING, total_order: INT64, data_collection_order: INT64 }),
    op: STRING,
    ts_ms: INT64,
  });
  return { schema, payload };
}
