// What each reason of a condition and each cause of a rejection means. The texts are the Markdown of the reference.
import type { RejectionCause } from './report.ts';

export const WORKER_REASONS = {
  SecretMissing:
    "The Secret does not exist in the sink's namespace, or lacks a key. An Iggy login needs `username` and `password`, or `token`. A new Secret can take a minute or two to reach the pod.",
  ConfigMapMissing:
    "The ConfigMap in `rows.protobuf` or `rows.avro` does not exist in the sink's namespace, or lacks the key.",
  CredentialsInvalid:
    'The Secret or file is there, but its content cannot be used: for instance, it is not a service account key in JSON.',
  IggyUnavailable:
    'Iggy does not answer, or answers with an error of its own. The message tells a wrong host name, a refused connection and an untrusted certificate apart. An `http` address must lead to the HTTP API (port 3000), not the TCP port (8090). A Service in another namespace is `SERVICE.NAMESPACE`.',
  IggyLoginFailed:
    'Iggy refuses the password or the token. Put the right one in the Secret; personal access tokens can expire.',
  IggyPermissionDenied: 'The Iggy user lacks a [right that the sink needs](iggy.md#grants).',
  TopicNotFound:
    'The stream or a topic in `iggy.topics` does not exist, or nothing matches `iggy.topicPattern` yet. Create it, or fix the name.',
  TableNotFound:
    "Create the table, or declare `bigquery.schema` and Sluice will; the dataset must exist. BigQuery's write path can take some minutes to find a new table. A ScopeDB table is never created by Sluice.",
  BucketNotFound:
    'Create the bucket, or fix `s3.bucket`, `s3.region` or `s3.endpoint`. Sluice creates no buckets.',
  Unsupported:
    'The spec asks for something that is missing here: `exactlyOnce` on a store with no [conditional writes](s3.md#stores), or zstd on a Node older than 22.15. Nothing is written meanwhile.',
  SchemaInvalid:
    'The table does not fit the spec, and `SchemaValid` is false. The message lists every column at fault. The usual causes are a view, an `iggy_*` column of the wrong type, and an INTERVAL or RANGE column without `bigquery.extendedTypes`. Two topics that would [share a table](tables.md#many-topics) have this reason too.',
  ColumnsRefused:
    'A warning: BigQuery found the new columns of a [table that evolves](tables.md#while-a-column-is-added) invalid, and the message has its words. Rows are still stored, with all new fields in the extra column. List the field at fault in `rows.drop`, or give it another column in `rows.columns`. The worker tries again when the table changes, and otherwise after 15 minutes.',
  ProtobufInvalid:
    'The descriptors in `rows.protobuf` cannot be read, or lack the message type that it names.',
  AvroInvalid:
    'A key of the ConfigMap in `rows.avro` is not an Avro schema. Every key must be one, since the others are older schemas.',
  Unauthenticated:
    'The worker gets no token, or Google refuses it. On a new GKE node this clears within seconds. If it lasts, check [Workload Identity](gke.md), or whether the key or its account was disabled. For ScopeDB, put a valid API key in the Secret.',
  PermissionDenied:
    'Run the command in the message, which grants the permission to the identity that was refused. A grant takes some minutes to apply. For ScopeDB, see [what the key needs](scopedb.md#the-key).',
  RequestRefused:
    "Google refuses for a reason that no grant would fix, such as a project without billing, a disabled API or a policy of your organization. The message has Google's reason and the remedy.",
  QuotaExceeded:
    "A BigQuery quota is spent, and writes wait. If it lasts, ask Google to raise it. Under `exactlyOnce`, workers that keep restarting also use up the sink's allowance of new write streams. Where ScopeDB answers 429, lower `batch.maxInFlight`.",
  DestinationUnavailable:
    "The destination cannot be reached, or answers with a temporary error. If it lasts, check the workers' egress and DNS.",
  DiskUnavailable:
    'An S3Sink cannot write the temporary files in which it [builds objects](s3.md#disk). Its messages wait in Iggy. Free some disk, name another folder in `TMPDIR`, or lower `s3.rotation.maxDiskBytes` and `maxBytes`.',
  WriteRefused:
    "The destination refuses writes without naming a row, so the messages wait and none is rejected. After a column is added, this usually clears within minutes. Otherwise see the destination's error in the message.",
  RowsRejected:
    '`Degraded`: a message was rejected in the last five minutes. The condition gives the leading cause, and for a new field the `ALTER TABLE` that adds it; `status.rejectedByCause` has the counts. Fix the table or the spec, then [redrive](dead-letters.md#redrive).',
  Halted:
    'With `rejected.action: halt`, a partition has stopped at the message named. It goes on once that message can be stored, or when the action is changed to `deadLetter` or `drop`.',
  DeadLettersUnavailable:
    'The dead-letter topic cannot be created or written. A partition then waits at its first rejected message, so nothing is lost. Grant the right, or create the topic with one partition.',
  CheckpointsUnavailable:
    'The checkpoint topic cannot be used. Under `exactlyOnce` the sink waits. Under `atLeastOnce` a sink that merely lacks the right goes on, but may miss a purge that happens while it is down. Grant the right.',
  Fenced:
    'Another worker recorded progress for the same partitions, and this one gave way. Once, after a pod was replaced, it is harmless. If it goes on, two sinks share a consumer name: look in other namespaces and clusters, and for a `sluice run`.',
  HistoryChanged:
    "A partition was purged, re-created or replaced by a renamed topic, or Iggy lost its newest messages. Reading goes on with the first message not yet seen. If nobody did that on purpose, see Iggy's log.",
  OffsetGap:
    'Some offsets have no messages. Either retention removed them unread, or Iggy skipped the numbers after a crash. For the first, lengthen the retention or [add workers](operations.md#scale).',
  RetentionNear:
    "Messages that are not stored yet are past three quarters of their topic's expiry or size limit. Iggy removes nothing past a stored offset, but a partition has none until its first message is stored. Raise the limit, or fix what holds the sink.",
  LettersNotReclaimed:
    "A notice: handled dead letters go on taking space, because Iggy's user lacks `manage_topic` on their topic.",
  PositionWentBack:
    'A newer change from Debezium has a lower position than an older one, so BigQuery would ignore it. The partition waits. Add the time that the message gives to `bigquery.changes.positionResets`: see [After a failover](mirror-a-database.md#after-a-failover).',
  StartInFuture:
    '`iggy.startFrom` is a time that has not come yet, so the sink skips every message until then. If that is not meant, correct it and [replay](operations.md#replay) from the right time.',
  PossibleDuplicates:
    'Under `exactlyOnce`, a checkpoint or a write stream was lost, so Sluice stored messages again rather than risk losing them. With the `iggy_*` columns, [a view](bigquery.md#removing-duplicates-in-a-view) hides the copies.',
  WeakDurability:
    'In `status.notices`: Iggy does not [sync a topic to disk](iggy.md#what-differs-between-servers), so its crash can lose the newest messages. As `Degraded`: the dead-letter topic has an expiry or a size limit, so letters can be lost. Remove the limit.',
  InternalError: "A fault in Sluice. The worker tries again; please report it with the worker's log.",
  QueryInvalid:
    "BigQuery refuses a source's query, or it is not one SELECT. The message has BigQuery's words. Nothing was billed. A `partitionKey` or a cursor that does not fit the result's columns is `SchemaInvalid`.",
  QueryFailed:
    "The job ended with an error, and is [tried again](source.md#cost). For `bytesBilledLimitExceeded`, read less or raise `bigquery.maximumBytesBilled`; for `responseTooLarge`, set a `destinationTable`; for `resourcesExceeded` in a cursor's first window, try `cursor.ordered: false`.",
  ResultExpired:
    "BigQuery dropped a result before all of it was sent, usually after a day's outage. The query runs again, and its rows come again with new ids.",
  RowUnsendable:
    'The query has stopped at the row named, which is too large for one request or has bytes that are not UTF-8. The rows before it are sent. Change the setting that the message names, and it goes on in the same job.',
  RowsMissed:
    'Some rows were not sent: they appeared after `cursor.lookback`, or their cursor is NULL. `status.queries` has both counts, and [Late rows](source.md#late-rows) the remedies.',
  RowsResent:
    "A source has sent rows again, and nothing is lost. Either Iggy lost messages that it had acknowledged, or a window gained [late rows](source.md#late-rows). The second repeats the window's other rows, so raise `cursor.delay` if it happens often.",
  CheckpointsLost:
    'A source has lost the record of what it ran, as when Iggy starts on an empty disk. As `Degraded`, it has recovered. If it is not Ready, the query [waits for your decision](source.md#lost-checkpoints).',
} as const;

export const OPERATOR_REASONS = {
  ImagePullFailed:
    "Check `image` and `imagePullSecrets` in the chart's values. Pull secrets must exist in the sink's namespace too.",
  OutOfMemory:
    "The kernel killed the worker, or Node's heap was full. Raise `pod.resources.limits.memory`, or lower `batch.maxBufferedBytes`. After the restart it shows as `Degraded` for 15 minutes.",
  Unschedulable:
    'No node has room, or none matches `pod.nodeSelector`, `pod.affinity` and `pod.tolerations`.',
  PodRefused:
    "Admission refuses the pod: a ResourceQuota, a LimitRange, a policy, or a PriorityClass that does not exist. Kubernetes tries again at growing intervals. To skip the wait, delete the worker's Deployment, which the operator makes again.",
  ContainerFailed:
    'The container cannot start, or has ended with an error. The message has its last output and the command for its log. After the restart it shows as `Degraded` for 15 minutes.',
  WorkerUnreachable:
    "`Ready` is `Unknown`: three requests in a row got no report from a worker, although messages may still flow. Check the pod's node, and that network policies let the operator reach port 9464.",
  InvalidSpec:
    'The operator cannot use a spec that the API server let in. Either the CRD is of another release than the operator, or the spec is over 250 KiB as JSON. Running workers are left alone. It sets `Stalled`.',
  NameConflict:
    "A Deployment or ServiceAccount has a name that the sink needs, and is not the sink's. Sluice never adopts one, even one left by `kubectl delete --cascade=orphan`. Delete it, or rename the sink. It sets `Stalled`.",
  ConsumerConflict:
    'Another sink in the namespace has the same `iggy.url`, `iggy.stream` and consumer. The older one runs, and neither can replay. Give one of them another `iggy.consumer`. A suspended sink does not count, nor does one in another namespace. It sets `Stalled`.',
  ConsumerChanged:
    '`iggy.consumer` was edited. The new name has no offsets, so every message might be stored again, and the workers keep the old spec. Change it back, or confirm: `kubectl annotate bigquerysink/NAME sluice.dev/new-consumer=THE-NEW-NAME`. It sets `Stalled`.',
  ServiceAccountNotAllowed:
    'The chart has `workers.serviceAccounts: labelled`, and the account lacks the label `sluice.dev/workers=true`. Taking the label off stops the workers that use it. It sets `Stalled`.',
  ServiceAccountMissing:
    'The account in `serviceAccountName` does not exist. Create it, or remove the field and the operator makes one.',
  ApplyFailed:
    'The API server refuses an object that the sink needs; the message has its words. Look for a mistake in `pod.affinity`, `pod.topologySpreadConstraints` or a label key, or for an admission policy. If it refuses the status or the finalizer, `Ready` is `Unknown`; if it takes no status at all, only Events say so.',
  ReplayFailed:
    'The Job that moves the offsets fails, for instance because the offset is past the end of a partition. It is tried again while the workers stay stopped. Fix the cause or `spec.replay`, or remove that field to go on without it.',
  RedriveFailed:
    'The Job that passes `rejected.redrive` on to the workers fails. It is retried, and the message has its last output.',
  RolloutHalted:
    'The sink that the message names did not come back from a change of the chart, so this one keeps its old workers. Fix or revert the change, or suspend that sink.',
  ScaleLimited:
    'A quota or the nodes left room for only some of the workers, so fewer share all the partitions. Make room, then change the spec or wait 30 minutes.',
  Running: 'Every worker runs the present spec, and nothing holds it up.',
  Starting:
    'A worker has not opened yet. In a rollout the message names the old pod that it waits for. Kubernetes waits for one on a lost node until the node is removed or the pod is deleted with `--force`.',
  Stopping:
    'Old pods are draining before a rescale, a suspension, a replay or a deletion. Each is waited for a minute at most.',
  Suspended: '`spec.suspend` is true, and the workers have ended.',
  ScaledToZero: '`spec.replicas` is 0, and the workers have ended.',
  Paused:
    "The annotation `sluice.dev/paused: 'true'` has the operator leave the workers as they are. The status stays current.",
  RolloutWaiting:
    'A change of the chart is reaching the sinks in stages. This one keeps its old workers until its turn.',
  Replaying: 'A Job is moving the offsets.',
  DeletingOffsets:
    'A Job is deleting the offsets of a sink with `deletionPolicy: deleteOffsets`. It has three minutes.',
} as const;

export const CAUSE_MEANINGS: Record<RejectionCause, string> = {
  malformedMessage: 'The payload cannot be read in the format that the spec names.',
  invalidValue: 'A column [cannot hold its value](values.md#types), or the value is ambiguous.',
  missingValue: 'The message lacks a value that is needed, such as that of a REQUIRED column.',
  unknownField: 'A field [has no column](values.md#unknown-fields).',
  tooLarge: 'The message is past a limit on [values](values.md#limits) or [reshaping](reshaping.md#limits).',
  noRoute: 'The message matches no [route](bigquery.md#several-tables), and there is no `bigquery.table`.',
  refusedByDestination: "The destination refused the row. The letter's `detail` has its words.",
  perhapsStored:
    'ScopeDB [may have stored the row](scopedb.md#unknown-outcomes). Look for it before you redrive.',
};

export type Reason = keyof typeof WORKER_REASONS;
export type OperatorReason = keyof typeof OPERATOR_REASONS;
