import type { RejectionCause } from '../../../crds/report.ts';
import type { Rejection } from '../../state/rejection.ts';
import type { Field } from './field.ts';
import { Full, MAX_MESSAGE_BYTES } from './memory.ts';

/** This is thrown to reject one message. It is no Error, since a stack trace costs more than many rows. */
export class Refusal {
  readonly rejection: Rejection;

  constructor(cause: RejectionCause, column: string | null, reason: string, remedy?: string) {
    this.rejection = remedy === undefined ? { cause, column, reason } : { cause, column, reason, remedy };
  }
}

/** This is thrown for a value that its field cannot hold. */
export class InvalidValue extends Refusal {
  readonly field: Field;

  constructor(field: Field, problem: string) {
    super('invalidValue', field.path(), problem);
    this.field = field;
  }
}

export function refuse(field: Field, problem: string): never {
  throw new InvalidValue(field, problem);
}

export function check(field: Field, problem: string | undefined): void {
  if (problem !== undefined) refuse(field, problem);
}

/** This is thrown for text that is not JSON, or is past a limit on JSON. */
export class Malformed {
  readonly at: number;
  readonly problem: string;

  constructor(at: number, problem: string) {
    this.at = at;
    this.problem = problem;
  }

  /** `start` and `end` are those of the payload. */
  rejection(start: number, end: number): Rejection {
    const where = this.at < end ? `at byte ${this.at - start + 1}` : 'at its end';
    return malformedMessage(`The message cannot be read as JSON: ${this.problem}, ${where}.`);
  }
}

export function isRefusal(error: unknown): error is Refusal | Malformed | Full {
  return error instanceof Refusal || error instanceof Malformed || error instanceof Full;
}

/** Returns the rejection of the payload between `start` and `end`. Any error that is no refusal is thrown again. */
export function rejectionOf(error: unknown, start: number, end: number): Rejection {
  if (!isRefusal(error)) throw error;
  if (error instanceof Full) return tooLarge(error.reason);
  return error instanceof Malformed ? error.rejection(start, end) : error.rejection;
}

export function malformed(reason: string): Refusal {
  return new Refusal('malformedMessage', null, reason);
}

export function malformedMessage(reason: string): Rejection {
  return { cause: 'malformedMessage', column: null, reason };
}

export function tooLarge(reason: string): Rejection {
  return { cause: 'tooLarge', column: null, reason };
}

export const OVERSIZED = tooLarge(
  `The message is larger than the limit of ${MAX_MESSAGE_BYTES} bytes (9 MiB).`,
);

export const NOT_UTF8 = malformedMessage('The message is not valid UTF-8.');
