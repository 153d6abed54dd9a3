// These faults tell a user why Google refused a request, and how to get access.
import { Fault } from '../runtime/fault.ts';
import type { Identity } from './identity.ts';
import { formatTable, type TableName } from './table.ts';

export type TablePermission = `bigquery.tables.${'get' | 'create' | 'update' | 'updateData'}`;

export type GrantScope = 'table' | 'dataset';

const ROLE = 'roles/bigquery.dataEditor';

const ADVICE: Readonly<Record<string, string>> = {
  billingNotEnabled: 'Link a billing account to the project.',
  accessNotConfigured: 'Enable the API that Google names.',
  blocked: 'Google has blocked this use of BigQuery for now. Ask its support why.',
  responseTooLarge: 'Give the query a destinationTable, or make its rows smaller.',
  policyViolation: "Ask your organization's administrator about its policy or VPC Service Controls.",
};

/** Builds the fault for a 403 that no grant would fix. */
export function requestRefused(reason: string, errorText: string): Fault {
  return new Fault(
    'RequestRefused',
    `BigQuery says (${reason}): ${errorText} ${ADVICE[reason] ?? ''}`.trim(),
  );
}

function shellWord(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

export async function unauthenticated(identity: Identity): Promise<Fault> {
  const member = (await identity.member()) ?? "the worker's identity";
  const {
    advice = "See whether the account or its key was deleted or disabled, and whether the node's clock is right.",
  } = identity;
  identity.forget();
  return new Fault('Unauthenticated', `Google does not accept the token of ${member}. ${advice}`);
}

export async function jobRefused(identity: Identity, projectId: string, errorText: string): Promise<Fault> {
  const member = await identity.member();
  const grant = `gcloud projects add-iam-policy-binding ${projectId} --member=${shellWord(member ?? 'MEMBER')} --role=roles/bigquery.jobUser`;
  const remedy = errorText.includes('bigquery.jobs.create')
    ? `needs bigquery.jobs.create in project ${projectId}. Grant it with: ${grant}`
    : `needs roles/bigquery.dataViewer on what the query reads, and ${ROLE} on the dataset of a destinationTable.`;
  return new Fault(
    'PermissionDenied',
    `${member ?? "The worker's identity"} ${remedy} (BigQuery said: ${errorText})`,
  );
}

/** A grant on a table needs the table to exist, so one that Sluice may create gets the grant on its dataset. */
export async function permissionDenied(
  identity: Identity,
  permission: TablePermission,
  name: TableName,
  errorText: string,
  scope: GrantScope,
): Promise<Fault> {
  const member = await identity.member();
  const { projectId, dataset, table } = name;
  const grant =
    scope === 'dataset'
      ? `bq query --nouse_legacy_sql ${shellWord(`GRANT \`${ROLE}\` ON SCHEMA \`${projectId}.${dataset}\` TO "${member ?? 'MEMBER'}"`)}`
      : `bq add-iam-policy-binding --member=${shellWord(member ?? 'MEMBER')} --role=${ROLE} ${shellWord(`${projectId}:${dataset}.${table}`)}`;
  return new Fault(
    'PermissionDenied',
    `${member ?? "The worker's identity"} needs ${permission} for ${formatTable(name)}. Grant it with: ${grant} (BigQuery said: ${errorText})`,
  );
}
