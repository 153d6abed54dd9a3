import type { Logger } from 'pino';
import type { TopicName } from '../../../crds/names.ts';
import type { QuerySpec, SourceSpec } from '../../../crds/source.ts';
import type { CheckpointLog } from '../../state/checkpoint-log.ts';
import type { Clock } from '../../runtime/clock.ts';
import { EVENT_MS, type Finding, type Problems } from '../../status/problems.ts';
import type { Tally } from '../../status/tally.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import type { IggyClient } from '../../iggy/client.ts';
import type { Jobs } from './jobs.ts';
import type { QueryNames } from './names.ts';

/** The queries of one worker share this context. */
export interface SourceContext {
  readonly spec: SourceSpec;
  readonly consumer: string;
  /** A cluster created the resource at this time. */
  readonly createdAt: number | undefined;
  readonly iggy: IggyClient;
  readonly jobs: Jobs;
  readonly checkpoints: CheckpointLog;
  readonly tally: Tally;
  readonly clock: Clock;
  readonly log: Logger;
}

export interface QueryContext extends SourceContext {
  readonly query: QuerySpec;
  readonly names: QueryNames;
  readonly target: TopicName;
  readonly problems: Problems;
  readonly tasks: Tasks;
}

/** Shows for a while a warning about something that happened once. It replaces the last one with the same key. */
export function warnOfEvent(
  { problems }: QueryContext,
  reason: Finding['reason'],
  message: string,
  key: unknown = message,
): void {
  problems.post(key, 'warning', [{ reason, message }], EVENT_MS);
}
