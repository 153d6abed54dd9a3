// Redrives dead letters by itself, once a trial shows that a table now takes some. A letter that fails the trial asks
// for nothing, so no letter goes round in circles.
import type { RejectionCause } from '../../../crds/report.ts';
import type { Message } from '../../iggy/client.ts';
import { Page } from '../../iggy/page.ts';
import { upTo } from '../buffer/chunk.ts';
import type { Target } from '../destination.ts';
import { rejectedOnTrial } from '../reject/trial.ts';
import type { Services } from '../services.ts';
import { type LetterNeeds, WaitingLetters } from './waiting-letters.ts';

type Needs = LetterNeeds & Pick<Services, 'destination' | 'clock'>;

/** The causes that a trial can judge. Only the destination knows of its own refusals, and of what it perhaps stored. */
const CAUSES: readonly RejectionCause[] = [
  'malformedMessage',
  'invalidValue',
  'missingValue',
  'unknownField',
  'noRoute',
];
const TRIAL_BYTES = 1024 * 1024;
const LETTER_BYTES = 1000;

/** Gives one look, which is to be repeated. */
export function retryOnSchemaChange(needs: Needs): () => Promise<void> {
  const { redrives, destination, clock } = needs;
  const letters = new WaitingLetters(needs, ({ cause }) => CAUSES.includes(cause));
  /** The schemas by which the letters have been tried. */
  const schemas = new Map<Target, unknown>();
  const schemaOf = (target: Target): Promise<unknown> =>
    target.encoder().then(
      ({ schema }) => schema,
      () => 'none',
    );

  async function anyFits(messages: readonly Message[]): Promise<boolean> {
    for (const topic of new Set(messages.map(({ source }) => source.topic))) {
      const page = Page.of(messages.filter(({ source }) => source.topic === topic));
      const { groups } = await destination.route({ page, indexes: upTo(page.length) });
      for (const [target, indexes] of groups) {
        if (!schemas.has(target)) schemas.set(target, await schemaOf(target));
        if (schemas.get(target) === 'none') continue;
        const rejected = await rejectedOnTrial(page, { groups: new Map([[target, indexes]]), rejected: [] });
        if (rejected.length < indexes.length) return true;
      }
    }
    return false;
  }

  async function anyNewFits(): Promise<boolean> {
    const messages: Message[] = [];
    let bytes = 0;
    for await (const { message, rejection } of letters.news(() => schemas.clear())) {
      if (!CAUSES.includes(rejection.cause)) continue;
      messages.push(message);
      if ((bytes += message.payload.length + LETTER_BYTES) < TRIAL_BYTES) continue;
      if (await anyFits(messages.splice(0))) return true;
      bytes = 0;
    }
    return anyFits(messages);
  }

  return async () => {
    if (await redrives.isUnderWay()) return;
    for (const [target, schema] of schemas) if ((await schemaOf(target)) !== schema) letters.forget();
    try {
      if (!(await anyNewFits())) return;
      const label = `schema change ${new Date(clock.now()).toISOString()}`;
      await redrives.request(undefined, { causes: [...CAUSES], label });
    } catch (error) {
      letters.forget();
      throw error;
    }
  };
}
