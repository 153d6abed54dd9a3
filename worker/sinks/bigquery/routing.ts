import {
  forTopic,
  isPerTopic,
  keyOf,
  type NamedTable,
  namedTables,
  schemaOf,
} from '../../../crds/bigquery-tables.ts';
import type { BigQuerySink } from '../../../crds/resources.ts';
import { formatTable, type TableName } from '../../google/table.ts';
import type { Place, Routing } from '../../rows/route/router.ts';

type Spec = BigQuerySink['spec'];

/** `create` is called once for each table, with a spec whose bigquery.schema and bigquery.changes.key are that table's. */
export function routingOf<Table>(
  spec: Spec,
  create: (name: TableName, spec: Spec) => Table,
): Routing<Place<Table>> {
  const { bigquery, rejected } = spec;
  const made = new Map<string, Table>();
  const tableOf = (named: NamedTable, topic = ''): Table => {
    const { projectId, dataset, table } = forTopic(named, topic);
    const name = { projectId, dataset, table };
    const key = formatTable(name);
    if (!made.has(key)) {
      const schema = schemaOf(bigquery, named, topic);
      const changes = bigquery.changes && { ...bigquery.changes, key: keyOf(bigquery, named, topic) };
      made.set(key, create(name, { ...spec, bigquery: { ...bigquery, schema, changes } }));
    }
    return made.get(key)!;
  };
  const places = new Map(
    namedTables(bigquery).map((named): [string | undefined, Place<Table>] => [
      named.value,
      isPerTopic(named) ? (topic: string) => tableOf(named, topic) : tableOf(named),
    ]),
  );
  const fallback = places.get(undefined);
  places.delete(undefined);
  return {
    by: bigquery.routing?.by,
    key: bigquery.routing?.key,
    routes: places as Map<string, Place<Table>>,
    fallback,
    reserved: rejected.table && formatTable({ ...bigquery, table: rejected.table }),
  };
}
