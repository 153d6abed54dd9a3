// Looks after the two topics that a sink keeps for itself, and says early if either cannot do its job.
import { isIggyError } from '../../iggy/client.ts';
import { Fault } from '../../runtime/fault.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import { LETTER_TOPIC } from '../../state/dead-letter-format.ts';
import { noteDurability, provide } from '../../state/own-topics.ts';
import { EVENT_MS } from '../../status/problems.ts';
import { unwritableDeadLetters } from '../reject/dead-letters.ts';
import type { Services } from '../services.ts';

type Needs = Pick<Services, 'spec' | 'iggy' | 'checkpoints' | 'deadLetterTopic' | 'destination' | 'problems'>;

const CHECK_EVERY_MS = 60_000;

/** Under atLeastOnce a sink that may not use its checkpoint topic goes on with offsets alone. */
export function canDoWithoutCheckpoints(spec: Services['spec'], error: unknown): boolean {
  return spec.delivery === 'atLeastOnce' && isIggyError(error, 'forbidden');
}

export function checkpointsUnavailable(
  { spec, checkpoints }: Pick<Needs, 'spec' | 'checkpoints'>,
  error: unknown,
): unknown {
  if (!isIggyError(error, 'forbidden', 'refused', 'tooLarge')) return error;
  const consequence = canDoWithoutCheckpoints(spec, error)
    ? 'a purge or a loss of messages in Iggy while the worker is down can go unnoticed'
    : 'no progress can be recorded';
  const { stream, topic } = checkpoints.source;
  return new Fault(
    'CheckpointsUnavailable',
    `The checkpoint topic ${stream}/${topic} cannot be used, so ${consequence}. ${error.message}`,
  );
}

export function reportLostCheckpoints({
  spec,
  destination,
  problems,
}: Pick<Needs, 'spec' | 'destination' | 'problems'>): void {
  if (spec.delivery !== 'exactlyOnce' || destination.files?.namesShowProgress) return;
  const message =
    'Iggy lost checkpoints, or has an offset that was stored without one. Rows from just before that may be in the table twice.';
  problems.post(message, 'warning', [{ reason: 'PossibleDuplicates', message }], EVENT_MS);
}

async function checkDeadLetters(needs: Needs): Promise<void> {
  const { iggy, problems, deadLetterTopic: name } = needs;
  const topic = await provide(needs, name, () => iggy.createTopic(name, LETTER_TOPIC)).catch(
    (error: unknown) => {
      if (!isIggyError(error, 'forbidden', 'refused', 'notFound')) throw error;
      throw unwritableDeadLetters(needs, error, 'a partition will wait at its first rejected message');
    },
  );
  noteDurability(needs, name, topic, 'lose the newest dead letters');
  const message = `The dead-letter topic ${name.stream}/${name.topic} has an expiry or a size limit, so Iggy will remove dead letters. Take the limit off.`;
  problems.post(
    message,
    'warning',
    Math.min(topic.expiryMs, topic.maxBytes) < Infinity ? [{ reason: 'WeakDurability', message }] : [],
  );
}

async function checkCheckpoints(needs: Needs): Promise<void> {
  const { checkpoints } = needs;
  const topic = await provide(needs, checkpoints.source, () => checkpoints.create()).catch(
    (error: unknown) => {
      throw checkpointsUnavailable(needs, error);
    },
  );
  noteDurability(needs, checkpoints.source, topic, 'make the sink repeat its newest rows');
}

export function watchOwnTopics(needs: Needs, tasks: Tasks): void {
  const { spec, destination } = needs;
  const watch = (check: (needs: Needs) => Promise<void>, severity: 'error' | 'warning'): void =>
    tasks.run(async () => {
      for (;;) {
        await tasks.retry(() => check(needs), { severity });
        await tasks.pause(CHECK_EVERY_MS);
      }
    });
  watch(checkCheckpoints, spec.delivery === 'exactlyOnce' ? 'error' : 'warning');
  if (spec.rejected.action === 'deadLetter' && !destination.neverRejects) watch(checkDeadLetters, 'warning');
}
