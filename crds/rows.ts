// How a message becomes a row, for every destination that has tables.
import { z } from 'zod';
import { keyReference, objectKey, objectName, type Rule, withRules } from './fields.ts';
import { jsonPath } from './json-path.ts';

export const columnName = z.string().min(1).max(300);

const protobuf = z
  .strictObject({
    configMapRef: z
      .strictObject({
        name: objectName.describe('The ConfigMap, in the namespace of this resource.'),
        key: objectKey.describe(
          'A .proto file, whose imports are other keys of the ConfigMap, or under any other name a binary descriptor set.',
        ),
      })
      .describe('Where the message type is defined.'),
    message: z
      .string()
      .min(1)
      .max(1024)
      .describe('The full name of the message type, such as shop.v1.Order.'),
  })
  .describe('Payloads are Protobuf, and are mapped as their JSON form would be.');

const avro = z
  .strictObject({
    configMapRef: z
      .strictObject({
        name: objectName.describe('The ConfigMap, in the namespace of this resource.'),
        key: objectKey.describe("The current schema, in JSON. The ConfigMap's other keys are older schemas."),
      })
      .optional()
      .describe('The schemas of bare datums and of the single-object encoding.'),
  })
  .describe('Payloads are Avro. Container files carry their schema, and need no configMapRef.');

const scalar = z.union(
  [z.int(), z.string().max(1024)],
  'expected a whole number or text; put true, false and fractions in quotes',
);

const condition = withRules(
  z.strictObject({
    path: jsonPath.describe('The value that is tested.'),
    operator: z
      .enum(['In', 'NotIn', 'Exists', 'DoesNotExist'])
      .describe('The test. An absent value is in no list, and null exists.'),
    values: z
      .array(scalar)
      .min(1)
      .max(1000)
      .optional()
      .describe('For In and NotIn. Numbers, true, false and null are compared as their text.'),
  }),
  {
    cel: "(self.operator == 'In' || self.operator == 'NotIn') == has(self.values)",
    holds: ({ operator, values }) => operator.endsWith('In') === (values !== undefined),
    message: 'In and NotIn need values, and Exists and DoesNotExist take none',
  },
);

const columnFields = z.strictObject({
  name: z.string().min(1).max(1024).describe('The column. A dotted name is a field of a STRUCT.'),
  from: jsonPath
    .optional()
    .describe('Fills it from this path of the document, and not from the key of its name.'),
  header: z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe("Fills it from this header's text, read as a JSON string would be."),
  value: scalar.optional().describe('Fills it with this constant. Put true and fractions in quotes.'),
  timeZone: z
    .string()
    .min(1)
    .max(64)
    .optional()
    .describe('For a TIMESTAMP: the zone of times that name none, such as Europe/Paris.'),
  hmacSecretRef: keyReference('Secret', 'key')
    .optional()
    .describe("For a STRING: stores the value's HMAC-SHA-256 under this key, in hex, in place of the value."),
  format: z
    .enum([
      'epochDays',
      'epochSeconds',
      'epochMillis',
      'epochMicros',
      'epochNanos',
      'dotnetTicks',
      'hex',
      'base64',
      'jsonText',
    ])
    .optional()
    .describe(
      'What an ambiguous value means: a number in a date or time column, text in a BYTES column, or a string in a JSON column.',
    ),
});

const column = withRules(
  columnFields,
  {
    cel: '(has(self.from) ? 1 : 0) + (has(self.header) ? 1 : 0) + (has(self.value) ? 1 : 0) <= 1',
    holds: ({ from, header, value }) =>
      [from, header, value].filter((each) => each !== undefined).length <= 1,
    message: 'set at most one of from, header and value',
  },
  {
    cel: '!(has(self.value) && has(self.hmacSecretRef))',
    holds: ({ value, hmacSecretRef }) => value === undefined || !hmacSecretRef,
    message: 'a constant value cannot be hashed',
  },
);

export type ColumnSpec = z.output<typeof column>;
export type ValueFormat = NonNullable<ColumnSpec['format']>;

/** Whether the column is filled from something other than the key of its name. */
export function isAssigned({ from, header, value }: ColumnSpec): boolean {
  return (from ?? header ?? value) !== undefined;
}

const GO_TOGETHER =
  'collect, for unknownFields or invalidValues, and extraColumn go together: set both or neither';

export function collects(rows: { unknownFields: string; invalidValues?: string | undefined }): boolean {
  return rows.unknownFields === 'collect' || rows.invalidValues === 'collect';
}

export const rowsSpec = withRules(
  z
    .strictObject({
      mode: z
        .enum(['mapped', 'raw'])
        .default('mapped')
        .describe(
          "mapped puts a JSON object's fields into the columns of the same names; raw puts the whole payload into one column.",
        ),
      payloadColumn: columnName
        .default('payload')
        .describe('In raw mode, the JSON, STRING or BYTES column for the payload.'),
      compression: z
        .enum(['gzip', 'zstd'])
        .optional()
        .describe('How each payload is compressed. The limit on a payload applies to what it unpacks to.'),
      protobuf: protobuf.optional(),
      avro: avro.optional(),
      lines: z.boolean().optional().describe('Whether a payload holds one JSON document a line.'),
      where: z
        .array(condition)
        .max(100)
        .optional()
        .describe(
          'A document is skipped unless all of these hold. Names match keys in any letter case, and a path without a wildcard prefers the exact spelling.',
        ),
      root: jsonPath
        .optional()
        .describe(
          'What becomes a row: $.payload gives one, and $.items[*] one for each element. By default the document.',
        ),
      drop: z
        .array(jsonPath)
        .max(1000)
        .optional()
        .describe(
          'Paths of the document that are left out of every row. Their names match keys as columns do, in any letter case.',
        ),
      names: z
        .enum(['exact', 'snakeCase'])
        .optional()
        .describe(
          'With snakeCase, the key httpStatusCode also matches the column http_status_code. By default exact, letter case aside.',
        ),
      nullValues: z
        .array(z.string().max(100))
        .max(100)
        .optional()
        .describe('Strings that mean NULL in every column but STRING and JSON.'),
      invalidValues: z
        .enum(['reject', 'collect'])
        .optional()
        .describe(
          'For a value that its column cannot hold: reject the message, the default, or store NULL and collect the value in extraColumn.',
        ),
      metadata: z
        .enum(['auto', 'required', 'none'])
        .default('auto')
        .describe(
          'auto fills the iggy_* columns that the table has; required insists on all but iggy_headers and iggy_row; none treats them as ordinary columns.',
        ),
      includeHeaders: z
        .boolean()
        .optional()
        .describe(
          'Whether an iggy_headers column is filled, whatever metadata says. By default it is, unless metadata is none.',
        ),
      unknownFields: z
        .enum(['reject', 'ignore', 'collect'])
        .default('reject')
        .describe(
          'For a field that has no column: reject the message, ignore the field, or collect it in extraColumn. A table that evolves gets a column for it instead.',
        ),
      extraColumn: columnName.optional().describe('The JSON column for collected fields and values.'),
      epochUnit: z
        .enum(['auto', 'seconds', 'millis', 'micros', 'nanos'])
        .default('auto')
        .describe(
          'The unit of a number in a TIMESTAMP or DATE column that has no format. auto takes the one that gives a year from 1980 to 2200.',
        ),
      dateOrder: z
        .enum(['dayFirst', 'monthFirst'])
        .optional()
        .describe('How to read dates such as 03/04/2025. Without it they are rejected.'),
      columns: z
        .array(column)
        .max(1000)
        .refine(
          (columns) => new Set(columns.map(({ name }) => name)).size === columns.length,
          'two entries name the same column',
        )
        .meta({
          description: 'Settings for single columns.',
          'x-kubernetes-list-type': 'map',
          'x-kubernetes-list-map-keys': ['name'],
        })
        .optional(),
    })
    .describe('How a message becomes a row.'),
  {
    cel: "has(self.extraColumn) || !(self.unknownFields == 'collect' || (has(self.invalidValues) && self.invalidValues == 'collect'))",
    holds: (rows) => rows.extraColumn !== undefined || !collects(rows),
    message: GO_TOGETHER,
  },
  {
    cel: '(has(self.protobuf) ? 1 : 0) + (has(self.avro) ? 1 : 0) + (has(self.lines) && self.lines ? 1 : 0) <= 1',
    holds: ({ protobuf, avro, lines }) => [protobuf, avro, lines].filter(Boolean).length <= 1,
    message: 'set at most one of protobuf, avro and lines',
  },
  {
    cel: "self.mode == 'mapped' || !has(self.protobuf)",
    holds: (rows) => rows.mode === 'mapped' || rows.protobuf === undefined,
    message: 'protobuf needs mode: mapped, since raw stores the payload untouched',
  },
);

export type RowsSpec = z.output<typeof rowsSpec>;

/** Every kind that has `rowsSpec` needs it. */
export const extraColumnUsed: Rule<{ rows: RowsSpec }> = {
  cel: "!has(self.rows.extraColumn) || self.rows.unknownFields == 'collect' || (has(self.rows.invalidValues) && self.rows.invalidValues == 'collect')",
  holds: ({ rows }) => rows.extraColumn === undefined || collects(rows),
  message: `in rows, ${GO_TOGETHER}`,
};

/** An S3Sink has no defaults filled in, since only one of its formats has rows. */
export function rowsOf({ rows }: { readonly rows?: RowsSpec | undefined }): RowsSpec {
  return rows ?? rowsSpec.parse({});
}

/** The format of payloads that are not text, which files of messages therefore hold in base64. */
export function binaryFormat({ compression, protobuf, avro }: RowsSpec): string | undefined {
  return compression ?? (protobuf && 'Protobuf') ?? (avro && 'Avro');
}
