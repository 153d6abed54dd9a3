// The state that checkpoints add up to. Every reader of the topic applies the same records in the same order, and so
// agrees on which of them counted.
import type { CheckpointRecord, CheckpointState, ProgressRecord, Redrive } from './checkpoint-format.ts';
import { isAt, type Mark } from './position.ts';

/** What a sink pays for one write stream, which allows it 2,000 an hour. */
export const STREAM_PRICE_MS = 1800;
/** BigQuery may end a stream that has been idle, so none is used again after this long. */
export const MAX_STREAM_IDLE_MS = 60 * 60_000;
const MAX_IDLE_STREAMS = 5000;
export const REMEMBERED_PASSES = 100;

export function emptyState(): CheckpointState {
  return { partitions: {}, unpublished: {}, redrives: [], streamsPaidUntil: 0, idleStreams: [] };
}

export function lastOfQuery(
  { queries = {} }: CheckpointState,
  name: string,
): NonNullable<CheckpointState['queries']>[string] | undefined {
  return Object.hasOwn(queries, name) ? queries[name] : undefined;
}

/** The index of a sink's redrives, which a new name does not change. It is past the end if the sink has none yet. */
export function redriveIndex(
  { redrives }: CheckpointState,
  { sink, topics }: Pick<Redrive, 'sink' | 'topics'>,
): number {
  if (sink === undefined) return 0;
  const found = [
    redrives.findIndex((each) => each.sink === sink),
    redrives.findIndex(
      (each) => each.sink === undefined || each.topics.some((name) => topics.includes(name)),
    ),
  ];
  return found.find((index) => index >= 0) ?? redrives.length;
}

function applyProgress(state: CheckpointState, record: ProgressRecord): boolean {
  const entries = Object.entries(record.partitions);
  if (entries.some(([key, { continues }]) => continues !== (state.partitions[key]?.record ?? null)))
    return false;

  for (const [key, { continues: _continues, ...progress }] of entries)
    state.partitions[key] = { ...progress, record: record.id, writer: record.writer };
  state.redrivenAtReplay = record.redrivenAtReplay ?? state.redrivenAtReplay;
  if (record.replay && record.replay.request !== state.replays?.at(-1)?.request)
    state.replays = [...(state.replays ?? []).slice(-1), record.replay];
  if (record.receipts.length > 0) state.unpublished[record.id] = record.receipts;
  const latest = new Set(Object.values(state.partitions).map((last) => last.record));
  for (const id of Object.keys(state.unpublished))
    if (!latest.has(id) || record.published?.includes(id)) delete state.unpublished[id];
  return true;
}

function applyRedrive(state: CheckpointState, record: Extract<CheckpointRecord, { type: 'redrive' }>): void {
  const index = redriveIndex(state, record);
  const { sink, topics = [], passes = [], requests = [], label } = state.redrives[index] ?? {};
  const { through, causes, since, discards } = record;
  state.redrives[index] = {
    sink: record.sink ?? sink,
    topics: [...new Set([...topics, ...record.topics])],
    passes: passes.concat(through ? { through, causes, since, discards } : []).slice(-REMEMBERED_PASSES),
    requests: requests.concat(record.request ?? []),
    label: record.request === undefined ? (record.label ?? label) : undefined,
  };
}

/** Changes the state in place, and says whether the record counted. `previous` is the message before it. */
export function applyRecord(
  state: CheckpointState,
  record: CheckpointRecord,
  previous: Mark | undefined,
): boolean {
  switch (record.type) {
    case 'progress':
      return applyProgress(state, record);
    case 'redrive':
      applyRedrive(state, record);
      return true;
    case 'stream':
      state.streamsPaidUntil = Math.max(state.streamsPaidUntil, record.at) + STREAM_PRICE_MS;
      return true;
    case 'leaveStreams':
      state.idleStreams = [...state.idleStreams, ...record.streams]
        .filter(({ usedAt }) => record.at - usedAt < MAX_STREAM_IDLE_MS)
        .slice(-MAX_IDLE_STREAMS);
      return true;
    case 'takeStream': {
      const before = state.idleStreams;
      state.idleStreams = before.filter(({ stream }) => stream !== record.stream);
      return state.idleStreams.length < before.length;
    }
    case 'query':
      if (record.continues !== (lastOfQuery(state, record.name)?.record ?? null)) return false;
      state.queries = { ...state.queries, [record.name]: { record: record.id, progress: record.progress } };
      return true;
    case 'snapshot':
      if (!isAt(previous, record.through)) return false;
      Object.assign(state, record.state);
      return true;
  }
}
