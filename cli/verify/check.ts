// What a check of `sluice verify` is, and what it can find.
import { isDeepStrictEqual } from 'node:util';
import type { Answer, Failure } from '../../worker/sinks/bigquery/write/wire.ts';
import type { Service } from './service.ts';

/**
 * BigQuery does what the stand-in does (`held`), something else that Sluice handles (`differs`), or something that
 * Sluice does not handle (`failed`). A check is `unsettled` after an outage or a denial, and `skipped` if it needs a
 * role that a sink does not.
 */
export type Verdict = 'held' | 'differs' | 'failed' | 'unsettled' | 'skipped';

export interface Finding {
  readonly verdict: Verdict;
  readonly found?: string;
  /** What follows for the user. */
  readonly meaning?: string;
}

export interface Check {
  readonly name: string;
  /** What the stand-in does. */
  readonly assumption: string;
  /** What a Mismatch means for the user. */
  readonly ifFailed: string;
  /** Throws a Mismatch, or a Fault if it could not find out. Each run makes its own table. */
  run(service: Service): Promise<Finding>;
}

export class Mismatch extends Error {}

export const HELD: Finding = { verdict: 'held' };

export function differs(found: string, meaning: string): Finding {
  return { verdict: 'differs', found, meaning };
}

export function expectSame(subject: string, found: unknown, expected: unknown): void {
  if (!isDeepStrictEqual(found, expected))
    throw new Mismatch(`${subject}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(found)}.`);
}

export function codeOf(answer: Answer<unknown>): string {
  return 'failure' in answer ? answer.failure.code : 'OK';
}

export function quoted({ code, errorText, rowErrors }: Failure): string {
  return `${code}: ${rowErrors?.[0]?.errorText ?? errorText}`;
}

export function accepted<Reply>(answer: Answer<Reply>): Reply {
  if ('failure' in answer) throw new Mismatch(`BigQuery answered ${quoted(answer.failure)}`);
  return answer.reply;
}

export function refused(subject: string, answer: Answer<unknown>): Failure {
  if ('reply' in answer) throw new Mismatch(`BigQuery accepted ${subject}.`);
  return answer.failure;
}
