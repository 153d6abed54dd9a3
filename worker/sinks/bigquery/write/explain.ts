// This module turns a failure of the write path into a Fault.
import { Fault } from '../../../runtime/fault.ts';
import { permissionDenied, requestRefused, unauthenticated } from '../../../google/access.ts';
import type { RestClient } from '../../../google/rest.ts';
import { hasPermission } from '../../../google/tables.ts';
import { formatTable, type TableName } from '../../../google/table.ts';
import { isTransient } from './appender.ts';
import type { Failure } from './wire.ts';

const UPDATE_DATA = 'bigquery.tables.updateData';

export function isUnknownColumn({ storageCode, errorText }: Failure): boolean {
  return (
    storageCode === 'SCHEMA_MISMATCH_EXTRA_FIELDS' ||
    errorText.startsWith('Input schema has more fields than BigQuery schema')
  );
}

/** The write path also denies for reasons that no grant would fix, and only its text tells them apart. */
async function explainDenial(errorText: string, table: TableName, rest: RestClient): Promise<Fault> {
  if (/billing|free tier|is disabled|organization's policy/i.test(errorText.replace(/projects\/[^']*/g, '')))
    return requestRefused('PERMISSION_DENIED', errorText);
  if (!(await hasPermission(rest, UPDATE_DATA, table)))
    return permissionDenied(rest.identity, UPDATE_DATA, table, errorText, 'table');
  return new Fault(
    'PermissionDenied',
    `BigQuery's write path denies ${formatTable(table)}, although ${(await rest.identity.member()) ?? 'the worker'} holds ${UPDATE_DATA}. For a new table or a new grant, that clears within minutes. (BigQuery said: ${errorText})`,
  );
}

/** Explains a failure that no row can have caused. */
export async function explain(failure: Failure, table: TableName, rest: RestClient): Promise<Fault> {
  const { code, errorText } = failure;
  const name = formatTable(table);
  if (code === 'RESOURCE_EXHAUSTED') {
    return new Fault(
      'QuotaExceeded',
      `A BigQuery quota is spent, so writes to ${name} wait. If this lasts, ask Google to raise it: ${errorText}`,
      { transient: true },
    );
  }
  if (isTransient(failure)) {
    return new Fault(
      'DestinationUnavailable',
      `Writes to ${name} fail, and are tried again (${code}): ${errorText}`,
      { transient: true },
    );
  }
  if (code === 'UNAUTHENTICATED') return unauthenticated(rest.identity);
  if (code === 'PERMISSION_DENIED') return explainDenial(errorText, table, rest);
  if (code === 'NOT_FOUND') {
    return new Fault(
      'TableNotFound',
      `BigQuery's write path does not find ${name}. For a new table that clears within minutes.`,
    );
  }
  if (isUnknownColumn(failure)) {
    return new Fault(
      'WriteRefused',
      `BigQuery's write path does not know a new column of ${name} yet, which usually clears within minutes: ${errorText}`,
    );
  }
  return new Fault('WriteRefused', `BigQuery refuses writes to ${name} (${code}): ${errorText}`);
}
