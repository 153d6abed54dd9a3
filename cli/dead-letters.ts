import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import { duration, millis } from '../crds/fields.ts';
import { REJECTION_CAUSES } from '../crds/report.ts';
import type { Sink } from '../crds/resources.ts';
import { type DeadLetter, describeLetter } from '../worker/state/dead-letter-format.ts';
import { type FoundLetter, loadLetter } from '../worker/state/dead-letter-reader.ts';
import { describePartition, positionAtTime, toStoredJson } from '../worker/state/position.ts';
import type { Selection } from '../worker/state/redrives.ts';
import type { ManifestOptions } from './manifest.ts';
import { type SinkWithRedrives, withSinkState } from './sink-state.ts';
import { counted, printable } from './terminal.ts';
import { UsageError } from './usage-error.ts';

interface Options extends ManifestOptions {
  readonly cause?: string[];
  readonly since?: string;
}

const REASONS_SHOWN_FOR_A_CAUSE = 10;
const PAYLOAD_BYTES_SHOWN = 4000;

function timeOf(text: string): number {
  if (duration.safeParse(text).success) return Date.now() - millis(text);
  const start = positionAtTime(text);
  if (start) return 'timestamp' in start ? Number(start.timestamp / 1000n) : 0;
  throw new UsageError(
    '--since is a duration such as 2h, or a time with its zone, such as 2026-01-31T08:00:00Z.',
  );
}

function selectionOf({ cause, since }: Options): Selection {
  const causes = cause
    ?.flatMap((each) => each.split(','))
    .map((text) => {
      const known = REJECTION_CAUSES.find((each) => each.toLowerCase() === text.trim().toLowerCase());
      if (!known) throw new UsageError(`--cause is one of ${REJECTION_CAUSES.join(', ')}.`);
      return known;
    });
  return { causes, since: since === undefined ? undefined : timeOf(since) };
}

function noneWaiting({ causes, since }: Selection): string {
  return `There are no ${(causes ?? since) === undefined ? '' : 'such '}dead letters waiting.`;
}

/** A sink that has rejected nothing may have no dead-letter topic, but a mistyped stream must not look like one. */
async function* waitingLetters(
  { iggy, redrives }: SinkWithRedrives,
  { spec }: Sink,
  selection: Selection,
): AsyncGenerator<FoundLetter> {
  await iggy
    .getTopic(redrives.place.source)
    .catch(
      () => spec.iggy.topics && iggy.getTopic({ stream: spec.iggy.stream, topic: spec.iggy.topics[0]! }),
    );
  yield* redrives.waiting(selection);
}

/** A letter that a redrive removes meanwhile is left out. */
async function printLetter(
  { iggy, redrives }: SinkWithRedrives,
  found: FoundLetter,
  format: (letter: DeadLetter) => string,
): Promise<void> {
  const letter = await loadLetter(iggy, redrives.place.source, found);
  if (letter) await print(format(letter));
}

async function count(letters: AsyncIterable<unknown>): Promise<number> {
  let found = 0;
  for await (const _letter of letters) found++;
  return found;
}

async function print(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, 'drain');
}

function asJson(letter: DeadLetter): string {
  return toStoredJson({
    ...describeLetter(letter),
    payload: letter.message.payload.toString('base64'),
  }).toString();
}

function asText({ message: { source, offset, payload }, rejection, rejectedAt }: DeadLetter): string {
  const { cause, column, reason, detail } = rejection;
  const encoding = isUtf8(payload) ? 'utf8' : 'base64';
  const rest = payload.length - PAYLOAD_BYTES_SHOWN;
  return [
    `Offset ${offset} in ${describePartition(source)}, rejected at ${rejectedAt}`,
    `  ${cause}: ${column === null ? '' : `${column}: `}${reason}${detail ? ` (${detail})` : ''}`,
    `  ${encoding === 'base64' ? 'In base64: ' : ''}${payload.toString(encoding, 0, PAYLOAD_BYTES_SHOWN)}`,
    ...(rest > 0 ? [`  and ${counted(rest, 'more byte')}, which --json shows`] : []),
  ]
    .map(printable)
    .join('\n');
}

/** For each cause, the count and its first few reasons, each with a message that had it. */
async function summarize(letters: AsyncIterable<FoundLetter>, selection: Selection): Promise<string> {
  const causes = new Map<
    string,
    { count: number; reasons: Map<string, { count: number; example: string }> }
  >();
  for await (const { part } of letters) {
    const { cause, column, reason, detail } = part;
    const group = causes.get(cause) ?? { count: 0, reasons: new Map() };
    causes.set(cause, group);
    group.count++;
    const text = column === null ? reason : `${column}: ${reason}`;
    const example = `offset ${part.offset} in ${describePartition(part)}${detail ? `: ${detail}` : ''}`;
    const seen = group.reasons.get(text);
    if (seen) seen.count++;
    else if (group.reasons.size < REASONS_SHOWN_FOR_A_CAUSE) group.reasons.set(text, { count: 1, example });
  }
  const lines = [...causes]
    .sort(([, a], [, b]) => b.count - a.count)
    .flatMap(([cause, { count, reasons }]) => {
      const others = [...reasons.values()].reduce((rest, shown) => rest - shown.count, count);
      return [
        `${cause}: ${counted(count, 'dead letter')}`,
        ...[...reasons].flatMap(([text, seen]) => [
          `  ${seen.count} × ${text}`,
          `      first at ${seen.example}`,
        ]),
        ...(others > 0 ? [`  ${others} with other reasons; show prints each`] : []),
      ];
    });
  return lines.map(printable).join('\n') || noneWaiting(selection);
}

export function listDeadLetters(options: Options & { json?: boolean }): Promise<void> {
  const selection = selectionOf(options);
  return withSinkState(options, async (sink, resource) => {
    const letters = waitingLetters(sink, resource, selection);
    if (options.json) for await (const found of letters) await printLetter(sink, found, asJson);
    else await print(await summarize(letters, selection));
  });
}

export function showDeadLetters(options: Options & { json?: boolean; limit: string }): Promise<void> {
  const selection = selectionOf(options);
  if (!/^[1-9]\d*$/.test(options.limit)) throw new UsageError('--limit is a whole number from 1.');
  return withSinkState(options, async (sink, resource) => {
    let shown = 0;
    for await (const found of waitingLetters(sink, resource, selection)) {
      if (shown++ === Number(options.limit))
        return console.error('More letters wait, which a higher --limit shows.');
      await printLetter(sink, found, options.json ? asJson : asText);
    }
    if (shown === 0 && !options.json) await print(noneWaiting(selection));
  });
}

export function redriveDeadLetters(options: Options & { request?: string }): Promise<void> {
  const selection = selectionOf(options);
  return withSinkState(options, async (sink, resource) => {
    const waiting = await count(waitingLetters(sink, resource, selection));
    const { request } = options;
    if (request !== undefined) {
      if (sink.redrives.asked?.requests.includes(request))
        return console.log(`Redrive ${request} has been asked for before.`);
      await sink.redrives.request(request, selection);
    } else if (waiting > 0)
      await sink.redrives.request(undefined, { ...selection, label: new Date().toISOString() });
    if (waiting === 0) return console.log(noneWaiting(selection));
    console.log(
      `Asked the sink to try ${counted(waiting, 'dead letter')} again. Its first worker does so within seconds, or when it next runs.`,
    );
  });
}

export function discardDeadLetters(options: Options & { all?: boolean }): Promise<void> {
  const selection = selectionOf(options);
  if (!options.all && !options.cause && options.since === undefined)
    throw new UsageError(
      'Discarded letters cannot be had back. Say which, with --cause or --since, or --all.',
    );
  return withSinkState(options, async (sink, resource) => {
    // Fixed before the count, so that no letter goes that was not counted.
    const through = await sink.redrives.newest();
    const waiting = await count(waitingLetters(sink, resource, { ...selection, through }));
    if (waiting === 0 || !through) return console.log(noneWaiting(selection));
    await sink.redrives.request(undefined, { ...selection, through, discards: true });
    console.log(`Discarded ${counted(waiting, 'dead letter')}.`);
  });
}
