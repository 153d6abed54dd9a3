// A ProgressStore keeps one query's progress in the checkpoint log.
import { randomUUID } from 'node:crypto';
import { millis } from '../../../crds/fields.ts';
import { lastOfQuery } from '../../state/checkpoint-state.ts';
import { type QueryContext, warnOfEvent } from './context.ts';
import type { QueryProgress } from '../../state/query-progress.ts';

/** A record did not count, since the log no longer ends with the one that it continues. */
export class Superseded extends Error {}

const FENCED = 'Another worker recorded progress, and this one gave way.';
const RESTORED = 'Iggy lost checkpoints, and the worker wrote them again. The topic may have lost rows too.';

export class ProgressStore {
  /** The progress is undefined until a record has been read or written. */
  current: QueryProgress | undefined;
  private readonly context: QueryContext;
  private record: string | null = null;

  constructor(context: QueryContext) {
    this.context = context;
  }

  /** Takes up what another worker has recorded, or gives back to the log what it has lost. */
  async sync(): Promise<void> {
    const { checkpoints, query, tasks, spec } = this.context;
    const last = lastOfQuery(await tasks.retry(() => checkpoints.read()), query.name);
    const { current, record } = this;
    if ((last?.record ?? null) === record && (last || !current)) return;
    this.record = last?.record ?? null;
    if (current && current.revision > (last?.progress.revision ?? -1)) {
      warnOfEvent(this.context, 'CheckpointsLost', RESTORED);
      return this.save(current.run?.job ? { rowsSent: 0 } : {});
    }
    this.current = last?.progress;
    if (!current) return;
    warnOfEvent(this.context, 'Fenced', FENCED);
    await tasks.pause(millis(spec.retry.maxReopenDelay));
  }

  save(changes: Partial<QueryProgress>): Promise<void> {
    return this.replace({ ...this.current!, ...changes });
  }

  async replace(next: Omit<QueryProgress, 'revision'>): Promise<void> {
    const { checkpoints, query, tasks } = this.context;
    const progress = { ...next, revision: (this.current?.revision ?? 0) + 1 };
    const record = {
      type: 'query',
      id: randomUUID(),
      name: query.name,
      continues: this.record,
      progress,
    } as const;
    if (!(await tasks.retry(() => checkpoints.append(record)))) throw new Superseded();
    this.record = record.id;
    this.current = progress;
    await tasks.retry(() => checkpoints.snapshotIfDue());
  }
}
