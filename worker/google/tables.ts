// These functions read, create and patch tables through the REST API.
import { Fault } from '../runtime/fault.ts';
import { type GrantScope, permissionDenied, type TablePermission } from './access.ts';
import type { RestClient, RestReply } from './rest.ts';
import { formatTable, type TableName, tableReference, tableSegments } from './table.ts';

/** A patch must send back all the properties of a column, or policy tags and the like are lost. */
export interface ApiField {
  readonly name: string;
  readonly fields?: readonly ApiField[] | undefined;
  readonly [property: string]: unknown;
}

export interface ApiTable {
  readonly etag: string;
  readonly lastModifiedTime?: string;
  readonly schema?: { readonly fields?: readonly ApiField[] };
  readonly timePartitioning?: { readonly expirationMs?: string };
  readonly labels?: Readonly<Record<string, string>>;
  readonly [property: string]: unknown;
}

function requestTable(rest: RestClient, name: TableName): Promise<RestReply> {
  return rest.call({ method: 'GET', path: tableSegments(name), query: { view: 'BASIC' } });
}

async function tableOrFault(
  rest: RestClient,
  reply: RestReply,
  permission: TablePermission,
  name: TableName,
  scope: GrantScope = 'dataset',
): Promise<ApiTable> {
  if (reply.ok) return reply.body as ApiTable;
  const { status, errorText } = reply;
  if (status === 403 && /setCategory|taxonomies/.test(errorText)) {
    throw new Fault(
      'PermissionDenied',
      `To set policy tags on ${formatTable(name)}, ${(await rest.identity.member()) ?? 'the worker'} needs bigquery.tables.setCategory on the dataset and datacatalog.taxonomies.get on the taxonomy. (BigQuery said: ${errorText})`,
    );
  }
  if (status === 403) throw await permissionDenied(rest.identity, permission, name, errorText, scope);
  if (status === 404) {
    throw new Fault(
      'TableNotFound',
      `Table ${formatTable(name)} cannot be made or changed: ${errorText}. Create the dataset, or fix its name.`,
    );
  }
  if (status === 409 || status === 412) {
    throw new Fault('DestinationUnavailable', `Someone else is changing table ${formatTable(name)}.`, {
      transient: true,
    });
  }
  const reason = permission === 'bigquery.tables.get' ? 'TableNotFound' : 'SchemaInvalid';
  throw new Fault(reason, `BigQuery refuses ${permission} for ${formatTable(name)}: ${errorText}`);
}

/** Returns undefined if there is no such table. */
export async function getTable(
  rest: RestClient,
  name: TableName,
  scope: GrantScope = 'table',
): Promise<ApiTable | undefined> {
  const reply = await requestTable(rest, name);
  return reply.status === 404 ? undefined : tableOrFault(rest, reply, 'bigquery.tables.get', name, scope);
}

/** Throws a Fault if the dataset of a table is known to be missing. It needs no more than the right to read the table. */
export async function checkDataset(rest: RestClient, name: TableName): Promise<void> {
  const reply = await requestTable(rest, name);
  if (/^Not found: (?:Dataset|Project)/.test(reply.errorText))
    await tableOrFault(rest, reply, 'bigquery.tables.create', name);
}

/** Asks IAM whether it grants the permission. Returns false if there is no answer. */
export async function hasPermission(
  rest: RestClient,
  permission: TablePermission,
  name: TableName,
): Promise<boolean> {
  const path = tableSegments(name);
  const reply = await rest
    .call({ method: 'POST', path, verb: 'testIamPermissions', body: { permissions: [permission] } })
    .catch(() => undefined);
  return (reply?.body as { permissions?: string[] } | undefined)?.permissions?.includes(permission) ?? false;
}

export async function insertTable(rest: RestClient, name: TableName, definition: object): Promise<ApiTable> {
  const body = { ...definition, tableReference: tableReference.encode(name) };
  const reply = await rest.call({ method: 'POST', path: tableSegments(name).slice(0, -1), body });
  return tableOrFault(rest, reply, 'bigquery.tables.create', name);
}

/** Fails if the table has changed since it was read. */
export async function patchTable(
  rest: RestClient,
  name: TableName,
  read: ApiTable,
  body: object,
): Promise<ApiTable> {
  const headers = { 'if-match': read.etag };
  const reply = await rest.call({ method: 'PATCH', path: tableSegments(name), headers, body });
  return tableOrFault(rest, reply, 'bigquery.tables.update', name);
}
