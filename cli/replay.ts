// `sluice offsets set`: where each partition is to go on, and what that repeats or skips.
import { writeFile } from 'node:fs/promises';
import { replayResult, type ReplayResult } from '../crds/report.ts';
import { Fault } from '../worker/runtime/fault.ts';
import { startPosition } from '../worker/sinks/sink.ts';
import { moveOffsets, offsetOf, type PartitionOffsets } from '../worker/state/offsets.ts';
import { describePartition, EARLIEST, positionAtTime, type Start } from '../worker/state/position.ts';
import { select, type Selection } from './offsets.ts';
import { withSinkState } from './sink-state.ts';
import { counted } from './terminal.ts';
import { UsageError } from './usage-error.ts';

interface Options extends Selection {
  readonly to: string;
  readonly dryRun?: boolean;
  /** For the operator: `earlier` of the last replay, and a file for the result. */
  readonly earlier?: string;
  readonly result?: string;
}

/** Kubernetes keeps this much of a termination message. */
const RESULT_BYTES = 4096;

/** Gives where a partition is to go on, or undefined to leave it. */
function parseStart({ to, earlier }: Options): (partition: PartitionOffsets) => Start | undefined {
  const text = to.trim();
  if (text === 'latest') return ({ end }) => ({ offset: end });
  if (text === 'previous') {
    const topics = new Map(
      Object.entries(replayResult.shape.earlier.parse(JSON.parse(earlier ?? '{}')) ?? {}),
    );
    if (topics.size === 0)
      throw new UsageError('previous needs status.replay.earlier, which a replay in a cluster leaves.');
    return ({ source }) => {
      const offset = new RegExp(`(?:^| )${source.partition}:(\\d+)`).exec(
        topics.get(source.topic) ?? '',
      )?.[1];
      return offset === undefined ? undefined : { offset: BigInt(offset) };
    };
  }
  const start =
    text === 'earliest' ? EARLIEST : /^\d+$/.test(text) ? { offset: BigInt(text) } : positionAtTime(text);
  if (!start)
    throw new UsageError(
      '--to is earliest, latest, an offset, or a time with its zone, such as 2026-01-31T08:00:00Z.',
    );
  if ('timestamp' in start && start.timestamp > Date.now() * 1000) {
    throw new UsageError(
      `${text} is in the future, so the sink would skip every message until then. It is ${new Date().toISOString()} now. Nothing was changed.`,
    );
  }
  return () => start;
}

export function setOffsets(options: Options): Promise<void> {
  const startOf = parseStart(options);
  return withSinkState(options, async (sink, resource) => {
    const moves = (await select(sink, resource, options)).flatMap((partition) => {
      const to = startOf(partition);
      if (to && 'offset' in to && to.offset > partition.end) {
        const place = describePartition(partition.source);
        throw new UsageError(
          `Offset ${to.offset} is past ${place}, which ends at ${partition.end}. Nothing was changed.`,
        );
      }
      return to ? { partition, to } : [];
    });

    const result: ReplayResult = { repeated: 0, skipped: 0 };
    const earlier = new Map<string, string[]>();
    for (const { partition, to } of moves) {
      const { source, stored, end, messageCount } = partition;
      const from =
        stored === undefined
          ? await offsetOf(sink.iggy, partition, startPosition(resource) ?? EARLIEST)
          : stored + 1n;
      const [before, after] = [from, await offsetOf(sink.iggy, partition, to)].map((offset) =>
        Math.max(Number(offset), Number(end - messageCount)),
      );
      result[after! < before! ? 'repeated' : 'skipped'] += Math.abs(after! - before!);
      earlier.set(source.topic, [...(earlier.get(source.topic) ?? []), `${source.partition}:${from}`]);
    }
    if (!options.dryRun && !(await moveOffsets(sink, moves, sink.redrives)))
      throw new Fault(
        'Fenced',
        'A worker is still moving these partitions, so nothing was changed. Stop it first.',
      );

    const offsets = Object.fromEntries([...earlier].map(([topic, places]) => [topic, places.join(' ')]));
    const would = options.dryRun ? 'would ' : '';
    console.log(
      `Reading ${would}${would ? 'resume' : 'resumes'} at ${options.to} in ${counted(moves.length, 'partition')}.`,
    );
    console.log(
      `That ${would}${would ? 'repeat' : 'repeats'} ${counted(result.repeated, 'message')} and ${would ? 'skip' : 'skips'} ${result.skipped}.`,
    );
    console.log(`Without this, it goes on at PARTITION:OFFSET ${JSON.stringify(offsets)}`);
    const whole = JSON.stringify({ ...result, earlier: offsets });
    if (options.result)
      await writeFile(
        options.result,
        Buffer.byteLength(whole) <= RESULT_BYTES ? whole : JSON.stringify(result),
      );
  });
}
