// What a BigQuerySource runs, and where the rows go.
import { Cron } from 'croner';
import { z } from 'zod';
import { bigquerySpec, googleCredentials, projectId } from './bigquery.ts';
import { byteSize, duration, objectName, RFC_3339, withRules } from './fields.ts';
import { iggyConnection, pipelineFields, timeExists } from './pipeline.ts';
import { columnName } from './rows.ts';

const iggyName = iggyConnection.shape.stream;

/** The first time after `after` that a cron schedule names, in milliseconds since the epoch. */
export function nextTick(schedule: string, timezone: string, after: number): number | undefined {
  return new Cron(schedule.trim(), { timezone }).nextRun(new Date(after))?.getTime();
}

function everTicks(schedule: string, timeZone: string): boolean {
  try {
    return nextTick(schedule, timeZone, Date.now()) !== undefined;
  } catch {
    return false;
  }
}

const credentials = withRules(
  z
    .strictObject({
      ...googleCredentials.shape,
      oauthSecretRef: z
        .strictObject({ name: objectName.describe('The Secret, in the namespace of this resource.') })
        .optional()
        .describe('A Secret with the keys refresh_token, client_id and client_secret, or with access_token.'),
    })
    .describe(
      'A service account key in JSON, or OAuth tokens. Without either, Application Default Credentials are used, which covers GKE Workload Identity.',
    ),
  {
    cel: '[has(self.secretRef), has(self.oauthSecretRef), has(self.file), has(self.env)].exists_one(given, given)',
    holds: (source) => Object.values(source).filter((given) => given !== undefined).length === 1,
    message: 'set exactly one of secretRef, oauthSecretRef, file and env',
  },
);

const bigquery = z
  .strictObject({
    projectId: projectId.describe('The Google Cloud project that runs the queries and pays for them.'),
    location: z
      .string()
      .max(63)
      .regex(/^[A-Za-z][-A-Za-z0-9]*$/, 'expected a location such as EU or europe-west3')
      .optional()
      .describe('Where the queries run. By default BigQuery tells from their tables.'),
    credentials: credentials.optional(),
    maximumBytesBilled: byteSize(100 * 2 ** 30, 1).describe(
      'A job that would bill more bytes fails, free of charge. The default is 100 GiB.',
    ),
  })
  .describe('Where the queries run.');

const EXPECTED_START = 'expected a whole number, a date, or a time such as 2026-01-31T08:00:00Z';

const DATE = String.raw`\d{4}-\d{2}-\d{2}`;

function kindOfStart(start: string | number): 'timestamp' | 'date' | 'integer' {
  if (`${start}`.includes(':')) return 'timestamp';
  return new RegExp(DATE).test(`${start}`) ? 'date' : 'integer';
}

const cursor = withRules(
  z
    .strictObject({
      column: columnName.describe('A column of the result that grows as rows are added.'),
      type: z
        .enum(['timestamp', 'date', 'integer'])
        .default('timestamp')
        .describe(
          'Whether the column is a TIMESTAMP, a DATE or an INT64. A day is read once it has ended in UTC.',
        ),
      start: withRules(
        z
          .union(
            [
              z.int(),
              z
                .string()
                .max(40)
                .regex(new RegExp(`^(-?\\d{1,19}|${DATE}|${RFC_3339})$`), EXPECTED_START),
            ],
            EXPECTED_START,
          )
          .describe(
            'The lowest value that is read. By default all rows are. A new value starts the query again from there; removing it does not.',
          ),
        timeExists,
      ).optional(),
      interval: duration.default('5m').describe('The time between windows, unless there is a schedule.'),
      delay: duration
        .default('5m')
        .describe('How far windows trail behind. A row that appears later than this is a late row.'),
      lateRows: z
        .enum(['send', 'ignore'])
        .default('send')
        .describe(
          'With send, a job after each window counts the rows again, to send late ones and to report those that it cannot send.',
        ),
      lookback: duration
        .default('1h')
        .describe('For how long after a window was read it is sent again if it has gained rows.'),
      ordered: z
        .boolean()
        .default(true)
        .describe('Whether a window is sorted by the column. BigQuery may fail to sort a very large one.'),
    })
    .describe('Reads only the new rows, one window of a column after another.'),
  {
    cel: "!has(self.start) || self.type == (type(self.start) != string ? 'integer' : self.start.contains(':') ? 'timestamp' : self.start.matches('[0-9]-') ? 'date' : 'integer')",
    holds: ({ type, start }) => start === undefined || type === kindOfStart(start),
    message:
      'start is a time for type: timestamp, a date for type: date, and a whole number for type: integer',
  },
  {
    cel: "!has(self.start) || self.type != 'date' || type(self.start) != string || timestamp(self.start + 'T00:00:00Z') >= timestamp('0001-01-01T00:00:00Z')",
    holds: ({ type, start }) =>
      start === undefined ||
      type !== 'date' ||
      (z.iso.date().safeParse(start).success && `${start}` >= '0001'),
    message: 'the date in start must exist',
  },
);

const separator = z
  .string()
  .max(8)
  .regex(
    /^[^"\\\r\n]+$/,
    String.raw`expected no quote, backslash or line break; a tab is "\t", in double quotes`,
  );

const csv = z
  .strictObject({
    separator: separator.default(',').describe('What stands between fields.'),
    arraySeparator: separator
      .optional()
      .describe("What stands between an array's elements. Without it, an array is JSON."),
    bytes: z.enum(['base64', 'utf8']).default('base64').describe('How BYTES are written.'),
  })
  .describe('Settings for format: csv.');

const query = withRules(
  z
    .strictObject({
      name: z
        .string()
        .max(63)
        .regex(/^[a-z][-_a-z0-9]*$/, 'expected a lower-case letter, then letters, digits, "-" and "_"')
        .describe('Progress is kept under it, so another name is another query.'),
      sql: z.string().max(100_000).regex(/\S/, 'expected a query').describe('One SELECT, in GoogleSQL.'),
      topic: iggyName.optional().describe('The topic for its rows. By default the name of the query.'),
      partitions: z
        .int()
        .min(1)
        .max(1000)
        .default(1)
        .describe('How many partitions the topic gets, if it has to be created.'),
      partitionKey: columnName
        .optional()
        .describe('Rows with the same value in this column go to the same partition.'),
      format: z.enum(['json', 'csv']).default('json').describe('The form of a message, which holds one row.'),
      csv: csv.optional(),
      schedule: z
        .string()
        .max(255)
        .regex(/^\s*(@[a-z]+|[-\w*,/#]+(\s+[-\w*,/#?]+){4})\s*$/, {
          error: 'expected the five fields of cron, such as 30 2 * * *',
          abort: true,
        })
        .refine((text) => everTicks(text, 'UTC'), 'expected a cron schedule that names a time that exists')
        .optional()
        .describe('When it runs, as cron says it. With neither this nor a cursor, it runs once.'),
      timeZone: z
        .string()
        .min(1)
        .max(64)
        .refine((zone) => everTicks('@daily', zone), 'expected a time zone such as Europe/Paris')
        .default('UTC')
        .describe('The time zone of the schedule.'),
      cursor: cursor.optional(),
      destinationTable: z
        .strictObject({
          projectId: projectId.optional().describe('By default bigquery.projectId.'),
          dataset: bigquerySpec.shape.dataset.describe('A dataset in the location of the query.'),
          table: bigquerySpec.shape.table
            .unwrap()
            .max(900)
            .describe(
              "What the table's name begins with. The rest names the job, so nothing is overwritten.",
            ),
        })
        .optional()
        .describe('Holds a result that is too large for a temporary table. It expires after three days.'),
      rerun: z
        .string()
        .min(1)
        .max(100)
        .optional()
        .describe(
          'Set any new text here, such as the date, to run the query again from its start, once. Removing it runs nothing.',
        ),
    })
    .describe('A query and its topic.'),
  {
    cel: "self.format == 'csv' || !has(self.csv)",
    holds: ({ format, csv: settings }) => format === 'csv' || settings === undefined,
    message: 'csv needs format: csv',
  },
);

export const sourceFields = {
  iggy: iggyConnection
    .extend({
      consumer: iggyName
        .optional()
        .describe('The name under which progress is kept. By default sluice.<kind>.<namespace>.<name>.'),
    })
    .describe('Where the messages go.'),
  bigquery,
  queries: z
    .array(query)
    .min(1)
    .max(100)
    .refine(
      (queries) => new Set(queries.map(({ name }) => name)).size === queries.length,
      'two queries have the same name',
    )
    .meta({
      description: 'The queries. Each runs, fails and resumes by itself.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['name'],
    }),
  retry: pipelineFields.retry,
  batch: z
    .strictObject({
      maxRequestBytes: byteSize(2_000_000, 64 * 1024, 64_000_000).describe(
        "The size that no request to Iggy exceeds. Keep it within Iggy's http.max_request_size.",
      ),
      commitInterval: duration.default('1s').describe('How often progress is recorded in Iggy.'),
    })
    .describe('Request sizes and checkpoints.')
    .prefault({}),
};

export type SourceSpec = z.output<z.ZodObject<typeof sourceFields>>;
export type QuerySpec = z.output<typeof query>;
export type CursorSpec = z.output<typeof cursor>;
export type CsvSpec = z.output<typeof csv>;

export const DEFAULT_CSV: CsvSpec = csv.parse({});
