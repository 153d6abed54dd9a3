// These are BigQuery's job calls. Each fails with a Fault, and may be repeated.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { SourceSpec } from '../../../crds/source.ts';
import { jobRefused, permissionDenied } from '../../google/access.ts';
import type { RestClient, RestReply } from '../../google/rest.ts';
import { type Column, column, type TableName, tableReference, tableSegments } from '../../google/table.ts';
import { Fault } from '../../runtime/fault.ts';
import type { Row } from './values.ts';

export interface Statement {
  readonly sql: string;
  readonly parameters?: readonly object[];
}

export interface JobName {
  readonly projectId: string;
  readonly location: string;
  readonly jobId: string;
}

type JobReference = Pick<JobName, 'projectId'> & Partial<JobName>;

export interface JobRequest extends Statement {
  readonly labels: Readonly<Record<string, string>>;
  readonly destination: TableName | undefined;
}

export interface Page {
  readonly columns: readonly Column[];
  readonly total: number;
  readonly rows: readonly Row[];
}

export const NEEDS_PARTITION_FILTER = /partition elimination/;
const OF_ANOTHER_USER = /another user's job|bigquery\.jobs\.get/;

const count = z.coerce.number();
const schema = z.object({ fields: z.array(column) });

const dryRunReply = z.object({
  jobReference: z.object({ location: z.string() }),
  statistics: z.object({ query: z.object({ statementType: z.string(), schema: z.unknown().optional() }) }),
});

const jobReply = z.object({
  configuration: z.object({
    labels: z.record(z.string(), z.string()).default({}),
    query: z.object({ destinationTable: tableReference.optional() }),
  }),
  status: z.object({
    state: z.string(),
    errorResult: z.object({ reason: z.string(), message: z.string() }).optional(),
  }),
  statistics: z.object({
    creationTime: count,
    endTime: count.optional(),
    query: z.object({ totalBytesBilled: count.default(0) }).prefault({}),
  }),
});

const pageReply = z.object({
  schema,
  totalRows: count,
  rows: z.custom<Row[]>(Array.isArray).default([]),
});

export type Job = z.output<typeof jobReply>;

export class Jobs {
  private readonly rest: RestClient;
  private readonly spec: SourceSpec['bigquery'];

  constructor(rest: RestClient, spec: SourceSpec['bigquery']) {
    this.rest = rest;
    this.spec = spec;
  }

  /** A dry run costs nothing, and changes nothing even if the statement would. */
  async dryRun(statement: Statement): Promise<{ location: string; columns: readonly Column[] }> {
    const { projectId, location } = this.spec;
    const reply = await this.insert({ projectId, location }, { dryRun: true, query: settings(statement) });
    const { jobReference, statistics } = dryRunReply.parse(await this.bodyOf(reply, projectId));
    const { statementType, schema: result } = statistics.query;
    if (statementType !== 'SELECT') {
      throw new Fault(
        'QueryInvalid',
        `sql must be one SELECT, but BigQuery says that it is ${statementType}.`,
      );
    }
    return { location: jobReference.location, columns: schema.parse(result).fields };
  }

  /** Succeeds if the job exists already. */
  async start(name: JobName, request: JobRequest): Promise<void> {
    const { labels, destination } = request;
    const query = {
      ...settings(request),
      maximumBytesBilled: String(this.spec.maximumBytesBilled),
      ...(destination && {
        destinationTable: tableReference.encode(destination),
        writeDisposition: 'WRITE_EMPTY',
      }),
    };
    const reply = await this.insert(name, { labels, query });
    if (reply.status !== 409) await this.bodyOf(reply, name.projectId);
  }

  /** A job is `foreign` if another identity started it, so that this one may not see it. */
  async find(name: JobName): Promise<Job | 'foreign' | undefined> {
    const reply = await this.get(name);
    if (reply.status === 404) return undefined;
    if (await this.isForeign(name, reply)) return 'foreign';
    return jobReply.parse(await this.bodyOf(reply, name.projectId));
  }

  /** Reads up to `limit` rows of a job that has succeeded. Returns undefined once its result is out of reach. */
  async page(name: JobName, first: number, limit: number): Promise<Page | undefined> {
    const { projectId, location, jobId } = name;
    const reply = await this.rest.call({
      method: 'GET',
      path: ['projects', projectId, 'queries', jobId],
      query: {
        location,
        startIndex: String(first),
        maxResults: String(limit),
        'formatOptions.useInt64Timestamp': 'true',
        prettyPrint: 'false',
      },
    });
    if (reply.status === 404 || (await this.isForeign(name, reply))) return undefined;
    const { schema: result, totalRows, rows } = pageReply.parse(await this.bodyOf(reply, projectId));
    if (rows.length === 0 && first < totalRows) {
      const message = `BigQuery gives no more rows of job ${jobId}, though it has some.`;
      throw new Fault('DestinationUnavailable', message, { transient: true });
    }
    return { columns: result.fields, total: totalRows, rows };
  }

  /** Succeeds if the table is gone already. */
  async expireTable(name: TableName, at: number): Promise<void> {
    const body = { expirationTime: String(at) };
    const reply = await this.rest.call({ method: 'PATCH', path: tableSegments(name), body });
    const { status, errorText } = reply;
    if (status === 403)
      throw await permissionDenied(this.rest.identity, 'bigquery.tables.update', name, errorText, 'dataset');
    if (status !== 404) await this.bodyOf(reply, name.projectId);
  }

  /** An identity that lacks a permission of its own is also denied a job that does not exist. */
  private async isForeign(name: JobName, reply: RestReply): Promise<boolean> {
    if (reply.status !== 403 || !OF_ANOTHER_USER.test(reply.errorText)) return false;
    return (await this.get({ ...name, jobId: randomUUID() })).status === 404;
  }

  private insert(jobReference: JobReference, configuration: object): Promise<RestReply> {
    const path = ['projects', jobReference.projectId, 'jobs'];
    return this.rest.call({ method: 'POST', path, body: { jobReference, configuration } });
  }

  private get({ projectId, location, jobId }: JobName): Promise<RestReply> {
    return this.rest.call({
      method: 'GET',
      path: ['projects', projectId, 'jobs', jobId],
      query: { location },
    });
  }

  private async bodyOf(reply: RestReply, projectId: string): Promise<unknown> {
    if (reply.ok) return reply.body;
    if (reply.status === 403) throw await jobRefused(this.rest.identity, projectId, reply.errorText);
    const advice = NEEDS_PARTITION_FILTER.test(reply.errorText)
      ? ' Filter by that column in sql. With a cursor, the filter can use @window_start and @window_end.'
      : '';
    throw new Fault('QueryInvalid', `BigQuery refuses it: ${reply.errorText}${advice}`);
  }
}

function settings({ sql, parameters }: Statement): object {
  return {
    query: sql,
    useLegacySql: false,
    ...(parameters && { parameterMode: 'NAMED', queryParameters: parameters }),
  };
}
