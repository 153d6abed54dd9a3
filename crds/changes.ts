// The `bigquery.changes` section: messages are changes to a database, and the table follows them.
import { z } from 'zod';
import { RFC_3339, type Rule, withRules } from './fields.ts';
import { jsonPath, parsePath, WILDCARD } from './json-path.ts';
import { timeExists } from './pipeline.ts';
import { columnName, type RowsSpec } from './rows.ts';

export const primaryKey = z.array(columnName).min(1).max(16);

const resetTime = withRules(
  z
    .string()
    .max(40)
    .regex(new RegExp(`^${RFC_3339}$`), 'expected a time such as 2027-01-31T08:00:00Z'),
  { ...timeExists, cel: timeExists.cel.replace('type(self) != string || ', '') },
);

export const changesSpec = withRules(
  z
    .strictObject({
      format: z
        .enum(['debezium', 'iggyPostgres', 'upsert'])
        .describe("Debezium's events, those of Iggy's Postgres source, or whole rows."),
      key: primaryKey
        .optional()
        .describe('The columns of the primary key. It may be left out where the table has one.'),
      sequenceFrom: jsonPath
        .refine((path) => !parsePath(path).includes(WILDCARD), 'expected the path of one value, with no *')
        .optional()
        .describe(
          "A number or a time in each message that rises with each change of a row. By default Debezium's source position, or else the order of arrival in Iggy.",
        ),
      positionResets: z
        .array(resetTime)
        .max(100)
        .optional()
        .describe(
          "Times at which Debezium's source position began again, as after a failover. Changes from such a time on beat all earlier ones. Never remove one.",
        ),
      deletes: z
        .enum(['remove', 'mark'])
        .default('remove')
        .describe('remove deletes the row; mark keeps it, and sets deletedColumn to true.'),
      deletedColumn: columnName.default('sluice_deleted').describe('Under deletes: mark, the BOOL column.'),
      trustNulls: z
        .boolean()
        .default(false)
        .describe(
          'Trusts a null, or a blank in an old key, that could also stand for a value which PostgreSQL left out of the change.',
        ),
      decimalStrings: z
        .boolean()
        .default(false)
        .describe(
          'Says that Debezium runs with decimal.handling.mode=string, so that text such as 1234 in an event without a schema is not base64.',
        ),
    })
    .describe('Each message inserts, replaces or deletes a row, by its primary key.'),
  {
    cel: "!has(self.positionResets) || (self.format == 'debezium' && !has(self.sequenceFrom))",
    holds: ({ positionResets, format, sequenceFrom }) =>
      !positionResets || (format === 'debezium' && sequenceFrom === undefined),
    message: "positionResets is for Debezium's own positions: it needs format: debezium, and no sequenceFrom",
  },
);

export type ChangesSpec = z.output<typeof changesSpec>;

export const changesRules: readonly Rule<{
  delivery: string;
  bigquery: { changes?: unknown };
  rows: RowsSpec;
}>[] = [
  {
    cel: "!has(self.bigquery.changes) || self.delivery != 'exactlyOnce'",
    holds: ({ bigquery, delivery }) => !bigquery.changes || delivery !== 'exactlyOnce',
    message:
      'bigquery.changes does not need delivery: exactlyOnce, since a change that is sent twice gives the same table. Remove it',
  },
  {
    cel: "!has(self.bigquery.changes) || (self.rows.mode == 'mapped' && !has(self.rows.root))",
    holds: ({ bigquery, rows }) => !bigquery.changes || (rows.mode === 'mapped' && rows.root === undefined),
    message: 'bigquery.changes finds the row in each message itself: remove rows.root and rows.mode',
  },
];
