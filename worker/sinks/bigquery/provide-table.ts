// These functions read a table. If the spec declares a schema, they first create the table or add what it lacks.
import { isDeepStrictEqual } from 'node:util';
import type { BigQuerySink } from '../../../crds/resources.ts';
import type { RestClient } from '../../google/rest.ts';
import { formatTable, type Table, type TableName, tableResource } from '../../google/table.ts';
import { type ApiTable, getTable, patchTable } from '../../google/tables.ts';
import type { NewColumn } from '../../rows/evolve/columns.ts';
import { SchemaError } from '../../rows/table/plan.ts';
import { Fault } from '../../runtime/fault.ts';
import { columnsPatch, declare, differences, nextPatch } from './declared-schema.ts';

type Spec = BigQuerySink['spec'];

/** One patch adds new columns, and a second one sets their defaults. */
const MAX_PATCHES = 2;
/** BigQuery takes 5 updates of a table in 10 s, and 50 of a partitioned one. */
const GAP_BETWEEN_UPDATES_MS = { plain: 2100, partitioned: 250 };

export async function readTable(rest: RestClient, name: TableName): Promise<ApiTable> {
  const found = await getTable(rest, name);
  if (found) return found;
  throw new Fault(
    'TableNotFound',
    `Table ${formatTable(name)} does not exist. Create it, or declare spec.bigquery.schema and Sluice will.`,
  );
}

/** A missing table is a Fault, unless the spec has a schema to create it from. */
export function findTable(rest: RestClient, name: TableName, spec: Spec): Promise<ApiTable | undefined> {
  return spec.bigquery.schema ? getTable(rest, name, 'dataset') : readTable(rest, name);
}

/** The worker sends these changes to BigQuery, and `sluice plan` makes them in memory. */
export interface TableChanges {
  insert(definition: object): Promise<ApiTable>;
  patch(read: ApiTable, body: object): Promise<ApiTable>;
}

/** Takes what `findTable` gave. Throws a SchemaError, having changed nothing, if the table contradicts the schema. */
export async function provideTable(
  name: TableName,
  found: ApiTable | undefined,
  { bigquery, rows }: Spec,
  changes: TableChanges,
): Promise<ApiTable> {
  if (!bigquery.schema) return found!;
  const { schema, definition } = declare(bigquery.schema, rows, bigquery.changes);
  found ??= await changes.insert(definition);
  for (let patches = 0; ; patches++) {
    const table = tableResource.parse(found);
    if (table.type !== 'TABLE') return found;
    const problems = differences(schema, table);
    if (problems.length > 0) throw new SchemaError(formatTable(name), problems);
    const patch = nextPatch(schema, found);
    if (patches === MAX_PATCHES || !patch) return found;
    found = await changes.patch(found, patch);
  }
}

/** Returns the time until the next update. All workers read the same time of the last one, and so share one pace. */
export function updateWaitMs({ lastModifiedTime, timePartitioning, rangePartitioning }: ApiTable): number {
  const gap = GAP_BETWEEN_UPDATES_MS[(timePartitioning ?? rangePartitioning) ? 'partitioned' : 'plain'];
  return Math.max(0, Math.min(gap, Number(lastModifiedTime ?? 0) + gap - Date.now()));
}

/** Leaves a table alone if it is no longer as `known`, since another worker may have added the same columns. */
export async function addColumns(
  rest: RestClient,
  name: TableName,
  known: Table,
  columns: readonly NewColumn[],
  key?: readonly string[],
): Promise<string | undefined> {
  const found = await getTable(rest, name, 'dataset');
  if (!found || !isDeepStrictEqual(tableResource.parse(found), known)) return undefined;
  try {
    await patchTable(rest, name, found, columnsPatch(found, columns, key));
    return undefined;
  } catch (error) {
    // No change can be stored until the table has its key.
    const lacksKey = key !== undefined && !known.tableConstraints?.primaryKey;
    if (!(error instanceof Fault) || error.reason !== 'SchemaInvalid' || lacksKey) throw error;
    return error.message;
  }
}
