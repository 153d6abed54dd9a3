// This module reads the schema in Kafka Connect's envelope, and gives the column types that it stands for.
import { z } from 'zod';
import type { Span } from '../cells/field.ts';
import { malformed } from '../cells/refusal.ts';
import { type ColumnType, decimalColumn, type KnownType } from '../evolve/columns.ts';
import { sourceOf } from '../scan/json.ts';

export interface ConnectType {
  readonly type: string;
  /** This is the logical type without its package, such as MicroTimestamp. Connect's times mean what Debezium's do. */
  readonly name?: string | undefined;
  readonly field?: string | undefined;
  readonly optional?: boolean | undefined;
  readonly default?: unknown;
  readonly parameters?: Readonly<Record<string, string>> | undefined;
  readonly items?: ConnectType | undefined;
  readonly fields?: readonly ConnectType[] | undefined;
}

export interface RowSchema {
  readonly fields: ReadonlyMap<string, ConnectType>;
  readonly known: KnownType;
}

const LOGICAL_NAME = /^(?:io\.debezium|org\.apache\.kafka\.connect\.data)\.(?:\w+\.)*(\w+)$/;
const NOT_A_SCHEMA = malformed("The message's schema is not Kafka Connect's schema of a change event.");

const connectType: z.ZodType<ConnectType> = z.object({
  type: z.string(),
  name: z
    .string()
    .transform((name) => LOGICAL_NAME.exec(name)?.[1])
    .optional(),
  field: z.string().optional(),
  optional: z.boolean().optional(),
  default: z.unknown().optional(),
  parameters: z.record(z.string(), z.string()).optional(),
  get items() {
    return connectType.optional();
  },
  get fields() {
    return z.array(connectType).optional();
  },
});

/** The keys are logical or plain types. Any type that is not here is text. */
const COLUMN_TYPES = new Map(
  Object.entries<string>({
    INT64: 'int8 int16 int32 int64',
    FLOAT64: 'float double',
    BOOL: 'boolean',
    BYTES: 'bytes',
    STRING: 'Bits',
    JSON: 'Json map',
    BIGNUMERIC: 'VariableScaleDecimal',
    DATE: 'Date IsoDate',
    TIME: 'Time MicroTime NanoTime IsoTime ZonedTime',
    DATETIME: 'Timestamp MicroTimestamp NanoTimestamp IsoTimestamp',
    TIMESTAMP: 'ZonedTimestamp',
    STRUCT: 'struct',
  }).flatMap(([column, names]) => names.split(' ').map((name) => [name, column as ColumnType] as const)),
);

function knownType({ type, name = '', parameters = {}, items, fields }: ConnectType): KnownType {
  if (items) return knownType(items);
  if (name === 'Decimal')
    return { type: decimalColumn(Number(parameters['connect.decimal.precision']), Number(parameters.scale)) };
  return {
    type: COLUMN_TYPES.get(name) ?? COLUMN_TYPES.get(type) ?? 'STRING',
    member: (key) => {
      const member = fields?.find(({ field }) => field === key);
      return member && knownType(member);
    },
  };
}

/** Throws a Refusal. */
export function readRowSchema(schema: Span): RowSchema {
  let document: unknown;
  try {
    document = JSON.parse(sourceOf(schema));
  } catch {
    throw NOT_A_SCHEMA;
  }
  const row = connectType
    .safeParse(document)
    .data?.fields?.find(({ field }) => field === 'after' || field === 'before');
  if (!row?.fields) throw NOT_A_SCHEMA;
  return { fields: new Map(row.fields.map((type) => [type.field ?? '', type])), known: knownType(row) };
}
