// Rows are appended to a table's default stream, with offsets to buffered streams, or as a dry run.
import type { Receipt } from '../../../engine/destination.ts';
import type { TableName } from '../../../google/table.ts';
import type { Clock } from '../../../runtime/clock.ts';
import type { Rows } from './append-request.ts';
import type { Channels } from './channels.ts';
import type { ConnectionPool } from './connection-pool.ts';
import { type Answer, CREATE_WRITE_STREAM, type Failure, tablePath } from './wire.ts';

export type Appended =
  { readonly schemaChanged: boolean; readonly receipt?: Receipt } | { readonly failure: Failure };

/** Each method makes one attempt, and throws a Fault if nothing was sent. */
export interface Append {
  send(): Promise<Appended>;
  /** Gives up the stream that refused these rows, after a dry run has shown that BigQuery takes them. */
  blameStream?(): void;
}

export interface Appender {
  request(table: TableName, rows: Rows, count: number): Append;
  /** After this call, no receipt covers a row of the requests made so far. */
  abandon(): void;
}

const TRANSIENT = new Set([
  'UNAVAILABLE',
  'DEADLINE_EXCEEDED',
  'INTERNAL',
  'ABORTED',
  'RESOURCE_EXHAUSTED',
  'CANCELLED',
  'UNKNOWN',
]);
/** A stream for dry runs is replaced once it has taken nothing for this long, so it never grows old enough to die. */
const DRY_RUN_IDLE_MS = 10 * 60_000;

export function isTransient({ code, storageCode }: Failure): boolean {
  return TRANSIENT.has(code) || storageCode === 'KMS_SERVICE_ERROR';
}

export function isStreamGone({ code, storageCode }: Failure): boolean {
  return code === 'NOT_FOUND' || storageCode === 'STREAM_FINALIZED' || storageCode === 'STREAM_NOT_FOUND';
}

/** Makes the engine send the rows again, to another stream. */
export function unusableStream({ errorText }: Failure): Appended {
  return {
    failure: { code: 'ABORTED', errorText: `The write stream cannot be used any more: ${errorText}` },
  };
}

export async function createStream(
  channels: Channels,
  parent: string,
): Promise<Answer<{ readonly name: string }>> {
  const metadata = await channels.metadata('parent', parent);
  const answer = await channels.unary(CREATE_WRITE_STREAM, metadata, {
    parent,
    writeStream: { type: 'BUFFERED' },
  });
  // No row was sent, so none can be at fault.
  const blamesRows = 'failure' in answer && answer.failure.code === 'INVALID_ARGUMENT';
  return blamesRows ? { failure: { ...answer.failure, code: 'FAILED_PRECONDITION' } } : answer;
}

export function defaultStreams(connections: ConnectionPool): Appender {
  return {
    request: (table, rows) => ({
      async send() {
        const answer = await connections.append(`${tablePath(table)}/streams/_default`, rows);
        return 'failure' in answer ? answer : { schemaChanged: answer.reply.updatedSchema !== undefined };
      },
    }),
    abandon: () => connections.cancelAll(),
  };
}

/** A dry run appends to a buffered stream that is never flushed. A table has one, so that its answers compare. */
export class DryRuns {
  private readonly channels: Channels;
  private readonly connections: ConnectionPool;
  private readonly clock: Clock;
  private readonly streams = new Map<string, { created: ReturnType<typeof createStream>; usedAt: number }>();

  constructor(channels: Channels, connections: ConnectionPool, clock: Clock) {
    this.channels = channels;
    this.connections = connections;
    this.clock = clock;
  }

  /** A stream that refuses a control, which is a row that the table has taken, may have died and is replaced. */
  async append(table: TableName, rows: Rows, isControl = false): Promise<Appended> {
    const { streams, clock } = this;
    const path = tablePath(table);
    if (clock.now() - (streams.get(path)?.usedAt ?? -Infinity) > DRY_RUN_IDLE_MS)
      streams.set(path, { created: createStream(this.channels, path), usedAt: clock.now() });
    const stream = streams.get(path)!;
    const replace = (): void => void (stream.usedAt = -Infinity);
    const created = await stream.created.catch((error: unknown) => {
      replace();
      throw error;
    });
    const answer = 'failure' in created ? created : await this.connections.append(created.reply.name, rows);
    if ('reply' in answer) {
      stream.usedAt = clock.now();
      return { schemaChanged: false };
    }
    // The control that follows would go to another stream, and so could not show that this one had died.
    const isReplaced = stream.usedAt === -Infinity || streams.get(path) !== stream;
    const isGone = 'reply' in created && (isReplaced || isStreamGone(answer.failure));
    const { code } = answer.failure;
    const mayBeDead = code === 'FAILED_PRECONDITION' || (code === 'INVALID_ARGUMENT' && isControl);
    if (isGone || mayBeDead || 'failure' in created) replace();
    return isGone ? unusableStream(answer.failure) : answer;
  }
}
