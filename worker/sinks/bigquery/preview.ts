// A preview shows what the worker would do to a BigQuery table, and whether it has the permissions.
import type { BigQuerySink } from '../../../crds/resources.ts';
import { permissionDenied, type TablePermission } from '../../google/access.ts';
import { openRest, type RestClient } from '../../google/rest.ts';
import { formatTable, type TableName, tableResource } from '../../google/table.ts';
import { type ApiField, type ApiTable, checkDataset, hasPermission } from '../../google/tables.ts';
import { leavesOf, type NewColumn } from '../../rows/evolve/columns.ts';
import type { Preview, PreviewedTable, Previews } from '../../rows/preview.ts';
import type { Layout } from '../../rows/store.ts';
import type { Fault } from '../../runtime/fault.ts';
import type { PreviewOptions } from '../../worker.ts';
import { columnsPatch, describeLayout } from './declared-schema.ts';
import { layoutOf } from './layout.ts';
import { letterTableSink } from './letter-table.ts';
import { findTable, provideTable, type TableChanges } from './provide-table.ts';
import { routingOf } from './routing.ts';

type Spec = BigQuerySink['spec'];

const IN_MEMORY: TableChanges = {
  insert: async (definition) => ({ etag: '', ...definition }),
  patch: async (read, body) => ({ ...read, ...body }),
};

/** Lists defaults, descriptions and policy tags, each with its column. */
function columnSettings(fields: readonly ApiField[] = [], prefix = ''): string[] {
  return fields.flatMap((field) => [
    ...['defaultValueExpression', 'description', 'policyTags'].flatMap((key) =>
      field[key] ? `${key} of ${prefix}${field.name}: ${JSON.stringify(field[key])}` : [],
    ),
    ...columnSettings(field.fields, `${prefix}${field.name}.`),
  ]);
}

function columnsOf(table: object = {}): Preview['columns'] {
  return leavesOf(tableResource.parse(table).schema.fields);
}

function settingsOf(table: ApiTable): string[] {
  const { description, labels, requirePartitionFilter, timePartitioning } = table;
  const parsed = tableResource.parse(table);
  const options = {
    description,
    labels,
    requirePartitionFilter,
    expirationMs: timePartitioning?.expirationMs,
    primaryKey: parsed.tableConstraints?.primaryKey?.columns,
  };
  return [
    ...Object.entries(describeLayout(parsed)).flatMap(([way, how]) => (how ? `${way} ${how}` : [])),
    ...Object.entries(options).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}: ${JSON.stringify(value)}`,
    ),
    ...columnSettings(table.schema?.fields),
  ];
}

async function preview(rest: RestClient, name: TableName, spec: Spec): Promise<Preview> {
  const { schema, changes } = spec.bigquery;
  const found = await findTable(rest, name, spec);
  if (!found) await checkDataset(rest, name);
  let table = await provideTable(name, found, spec, IN_MEMORY);
  const hadColumns = new Set(columnsOf(found).map((each) => each.name));
  const hadSettings = new Set(found && settingsOf(found));
  const newSettings = (): string[] => settingsOf(table).filter((each) => !hadSettings.has(each));

  /** When the sampled messages add columns, `table` gets the patch that the worker would send. */
  function currentLayout(): Layout {
    const layout = layoutOf(name, tableResource.parse(table), spec);
    const extended = (columns: readonly NewColumn[]): Layout => {
      table = { ...table, ...columnsPatch(table, columns, changes?.key) };
      return currentLayout();
    };
    return { ...layout, evolution: layout.evolution && { ...layout.evolution, extended } };
  }

  const needed: TablePermission[] = ['bigquery.tables.updateData'];
  if (schema?.evolve || (found && table !== found)) needed.push('bigquery.tables.update');
  const faults: Fault[] = [];
  for (const permission of found ? needed : []) {
    if (await hasPermission(rest, permission, name)) continue;
    const scope = schema ? 'dataset' : 'table';
    faults.push(await permissionDenied(rest.identity, permission, name, 'it is not granted', scope));
  }
  // IAM is asked about a table, so it can say nothing of one that does not exist yet.
  const unchecked = [
    ...(found ? [] : ['bigquery.tables.create', ...needed]),
    ...(newSettings().some((each) => each.startsWith('policyTags')) ? ['the rights to set policy tags'] : []),
  ];
  return {
    layout: currentLayout(),
    isNew: !found,
    columns: columnsOf(table).filter((each) => !hadColumns.has(each.name)),
    // A table that evolves may get its primary key only with the columns of the sampled messages.
    get settings() {
      return newSettings();
    },
    faults,
    unchecked: unchecked.length > 0 ? [`${unchecked.join(', ')} in ${name.projectId}.${name.dataset}`] : [],
  };
}

export function openPreviews({ resource, mounts, environment }: PreviewOptions<BigQuerySink>): Previews {
  const { spec } = resource;
  const rest = openRest({ spec, mounts, environment });
  const tableOf = (name: TableName, own: Spec): PreviewedTable => ({
    name: formatTable(name),
    preview: () => preview(rest, name, own),
  });
  const { table: letters } = spec.rejected;
  return {
    routing: routingOf(spec, tableOf),
    others: letters ? [tableOf({ ...spec.bigquery, table: letters }, letterTableSink(resource).spec)] : [],
    close: () => rest.close(),
  };
}
