// `sluice offsets set`: where each partition is to go on, and what that repeats or skips.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { replayResult, type ReplayResult } from '../crds/report.ts';
import { Fault } from '../worker/runtime/fault.ts';
import { startPosition } from '../worker/sinks/sink.ts';
import type { Replay } from '../worker/state/checkpoint-format.ts';
import { moveOffsets, offsetOf, type PartitionOffsets } from '../worker/state/offsets.ts';
import { describePartition, EARLIEST, positionAtTime, type Start } from '../worker/state/position.ts';
import { select, type Selection } from './offsets.ts';
import { withSinkState } from './sink-state.ts';
import { counted } from './terminal.ts';
import { UsageError } from './usage-error.ts';

interface Options extends Selection {
  readonly to: string;
  readonly dryRun?: boolean;
  /** For the operator: an id that all attempts share, `earlier` from the status, and a file for the result. */
  readonly request?: string;
  readonly earlier?: string;
  readonly result?: string;
}

/** Kubernetes keeps this much of a termination message. */
const RESULT_BYTES = 4096;

type Earlier = Replay['earlier'] | undefined;

function offsetIn(earlier: Earlier, { source }: PartitionOffsets): bigint | undefined {
  const places = earlier && Object.hasOwn(earlier, source.topic) ? earlier[source.topic]! : '';
  const offset = new RegExp(`(?:^| )${source.partition}:(\\d+)`).exec(places)?.[1];
  return offset === undefined ? undefined : BigInt(offset);
}

/** Gives where a partition is to go on, or undefined to leave it. `previous` is from before the last replay. */
function parseStart(to: string): (partition: PartitionOffsets, previous: Earlier) => Start | undefined {
  const text = to.trim();
  if (text === 'latest') return ({ end }) => ({ offset: end });
  if (text === 'previous') {
    return (partition, previous) => {
      const offset = offsetIn(previous, partition);
      return offset === undefined ? undefined : { offset };
    };
  }
  const start =
    text === 'earliest' ? EARLIEST : /^\d+$/.test(text) ? { offset: BigInt(text) } : positionAtTime(text);
  if (!start)
    throw new UsageError(
      '--to is earliest, latest, previous, an offset, or a time with its zone, such as 2026-01-31T08:00:00Z.',
    );
  if ('timestamp' in start && start.timestamp > Date.now() * 1000) {
    throw new UsageError(
      `${text} is in the future, so the sink would skip every message until then. It is ${new Date().toISOString()} now. Nothing was changed.`,
    );
  }
  return () => start;
}

export function setOffsets(options: Options): Promise<void> {
  const startOf = parseStart(options.to);
  const { request = randomUUID() } = options;
  return withSinkState(options, async (sink, resource) => {
    const { replays = [] } = await sink.checkpoints.read();
    const previous = options.earlier
      ? replayResult.shape.earlier.parse(JSON.parse(options.earlier))
      : replays.findLast((each) => each.request !== request)?.earlier;
    // An attempt that failed late has moved the offsets already.
    const attempt = replays.slice(-1).find((each) => each.request === request);
    const moves = (await select(sink, resource, options)).flatMap((partition) => {
      const to = startOf(partition, previous);
      if (to && 'offset' in to && to.offset > partition.end) {
        const place = describePartition(partition.source);
        throw new UsageError(
          `Offset ${to.offset} is past ${place}, which ends at ${partition.end}. Nothing was changed.`,
        );
      }
      return to ? { partition, to } : [];
    });

    if (options.to.trim() === 'previous' && moves.length === 0)
      throw new UsageError(
        'There is no earlier replay of these partitions to go back from. Nothing was changed.',
      );

    const result: ReplayResult = { repeated: 0, skipped: 0 };
    const earlier = new Map<string, string[]>();
    for (const { partition, to } of moves) {
      const { source, stored, end, messageCount } = partition;
      const from =
        offsetIn(attempt?.earlier, partition) ??
        (stored === undefined
          ? await offsetOf(sink.iggy, partition, startPosition(resource) ?? EARLIEST)
          : stored + 1n);
      const [before, after] = [from, await offsetOf(sink.iggy, partition, to)].map((offset) =>
        Math.max(Number(offset), Number(end - messageCount)),
      );
      result[after! < before! ? 'repeated' : 'skipped'] += Math.abs(after! - before!);
      earlier.set(source.topic, [...(earlier.get(source.topic) ?? []), `${source.partition}:${from}`]);
    }
    const offsets = Object.fromEntries([...earlier].map(([topic, places]) => [topic, places.join(' ')]));
    if (!options.dryRun && !(await moveOffsets(sink, moves, sink.redrives, { request, earlier: offsets })))
      throw new Fault(
        'Fenced',
        'A worker is still moving these partitions, so nothing was changed. Stop it first.',
      );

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
