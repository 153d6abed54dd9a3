// A sink's dead letters are JSON messages in a topic, so a second, small sink lists them in rejected.table.
import { consumerName, deadLetterTopic, letterTableReader } from '../../../crds/names.ts';
import { type BigQuerySink, bigQuerySinkSpec } from '../../../crds/resources.ts';
import type { Worker } from '../../worker.ts';

/** Each entry has a column, its type, and the key of a dead letter that fills it. */
const COLUMNS = [
  ['rejected_at', 'TIMESTAMP', 'rejectedAt'],
  ['cause', 'STRING', 'cause'],
  ['column_name', 'STRING', 'column'],
  ['reason', 'STRING', 'reason'],
  ['detail', 'STRING', 'detail'],
  ['redrives', 'INT64', 'redrives'],
  ['source_stream', 'STRING', 'stream'],
  ['source_topic', 'STRING', 'topic'],
  ['source_partition', 'INT64', 'partition'],
  ['source_offset', 'INT64', 'offset'],
  ['source_timestamp', 'TIMESTAMP', 'timestamp', 'epochMicros'],
  ['message_id', 'STRING', 'id'],
  ['headers', 'JSON', 'headers'],
  ['part', 'INT64', 'part'],
  ['parts', 'INT64', 'parts'],
  ['payload', 'BYTES', 'payload', 'base64'],
] as const;

const CONTENTS: readonly string[] = ['detail', 'headers', 'payload'];

export function letterTableSink(sink: BigQuerySink): BigQuerySink {
  const { iggy, delivery, retry, rejected, bigquery, rows } = sink.spec;
  // What the spec keeps out of BigQuery must not get there with a rejected message.
  const hides = rows.drop?.length || rows.columns?.some(({ hmacSecretRef }) => hmacSecretRef);
  const filled = COLUMNS.filter(([name]) => !(hides && CONTENTS.includes(name)));
  const { url, credentialsSecretRef, caSecretRef, pollInterval } = iggy;
  const { projectId, dataset, credentials } = bigquery;
  const spec = bigQuerySinkSpec.parse({
    iggy: {
      url,
      credentialsSecretRef,
      caSecretRef,
      pollInterval,
      ...letterTableReader(sink).spec.iggy,
      topics: [deadLetterTopic(sink).topic],
    },
    delivery,
    retry,
    batch: { maxBufferedBytes: 4 * 1024 * 1024 },
    rejected: { action: 'drop' },
    bigquery: {
      projectId,
      dataset,
      credentials,
      table: rejected.table,
      schema: {
        fields: COLUMNS.map(([name, type]) => ({ name, type })),
        timePartitioning: { field: 'rejected_at' },
      },
    },
    rows: {
      unknownFields: 'ignore',
      drop: hides ? CONTENTS.map((key) => `$.${key}`) : undefined,
      where: [
        { path: '$.consumer', operator: 'In', values: [consumerName(sink)] },
        { path: '$.kept', operator: 'DoesNotExist' },
      ],
      columns: filled.map(([name, , key, format]) => ({ name, from: `$.${key}`, format })),
    },
  });
  return { ...sink, spec };
}

/** Errors of `letterSink` block none of the sink's messages, so they are warnings. The sink reports a missing topic. */
export function withLetterTable(sink: Worker, letterSink: Worker): Worker {
  return {
    metrics: sink.metrics,
    start: () => [sink, letterSink].forEach((each) => each.start()),
    async stop() {
      await Promise.all([sink.stop(), letterSink.stop()]);
    },
    report() {
      const report = sink.report();
      const more = letterSink
        .report()
        .problems.filter(({ severity, reason }) => severity !== 'notice' && reason !== 'TopicNotFound')
        .map(({ reason, message }) => ({
          severity: 'warning' as const,
          reason,
          message: `For rejected.table: ${message}`,
        }));
      return { ...report, problems: [...report.problems, ...more] };
    },
  };
}
