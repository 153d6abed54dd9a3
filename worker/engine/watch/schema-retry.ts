// Redrives dead letters by itself, once validation shows that a table now takes some. A letter that still fails asks
// for nothing, so no letter goes round in circles.
import type { RejectionCause } from '../../../crds/report.ts';
import type { Page } from '../../iggy/page.ts';
import type { FoundLetter } from '../../state/dead-letter-reader.ts';
import type { Budget } from '../buffer/budget.ts';
import { upTo } from '../buffer/chunk.ts';
import type { Target } from '../destination.ts';
import { bytesOf, isLarge, PAGE_BYTES, withPageOf } from '../reject/letter-pages.ts';
import { validate } from '../reject/validate.ts';
import type { Services } from '../services.ts';
import { type LetterNeeds, WaitingLetters } from './waiting-letters.ts';

type Needs = LetterNeeds & Pick<Services, 'destination' | 'clock'> & { readonly budget: Budget };

/** Validation can tell when these causes are gone. Only the destination knows of its own refusals, and of what it perhaps stored. */
const CAUSES: readonly RejectionCause[] = [
  'malformedMessage',
  'invalidValue',
  'missingValue',
  'unknownField',
  'noRoute',
];

/** Gives one check, which the caller repeats. */
export function retryOnSchemaChange(needs: Needs): () => Promise<void> {
  const { redrives, destination, clock } = needs;
  const letters = new WaitingLetters(needs);
  /** The schemas against which the letters have been validated. */
  const schemas = new Map<Target, unknown>();
  const schemaOf = (target: Target): Promise<unknown> =>
    target.encoder().then(
      ({ schema }) => schema,
      () => 'none',
    );

  async function anyFitsIn(page: Page): Promise<boolean> {
    const { groups } = await destination.route({ page, indexes: upTo(page.length) });
    for (const [target, indexes] of groups) {
      if (!schemas.has(target)) schemas.set(target, await schemaOf(target));
      if (schemas.get(target) === 'none') continue;
      const rejected = await validate(page, { groups: new Map([[target, indexes]]), rejected: [] });
      if (rejected.length < indexes.length) return true;
    }
    return false;
  }

  async function anyFits(found: readonly FoundLetter[]): Promise<boolean> {
    const tryPage = async (page: Page | undefined): Promise<boolean> =>
      page !== undefined && anyFitsIn(page).finally(() => page.release());
    for (const topic of new Set(found.map(({ part }) => part.topic))) {
      const ofTopic = found.filter(({ part }) => part.topic === topic);
      if (await withPageOf(needs, redrives.place.source, ofTopic, tryPage)) return true;
    }
    return false;
  }

  async function anyNewFits(): Promise<boolean> {
    const small: FoundLetter[] = [];
    let bytes = 0;
    for await (const found of letters.news(() => schemas.clear())) {
      if (!CAUSES.includes(found.part.cause)) continue;
      if (isLarge(found)) {
        if (await anyFits([found])) return true;
        continue;
      }
      small.push(found);
      if ((bytes += bytesOf(found)) < PAGE_BYTES) continue;
      if (await anyFits(small.splice(0))) return true;
      bytes = 0;
    }
    return anyFits(small);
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
