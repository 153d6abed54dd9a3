// This module decides what a server's refusal of a request means for its messages.
import type { Outcome } from '../../engine/destination.ts';
import type { RowRefusal } from '../store.ts';
import { Fault } from '../../runtime/fault.ts';
import type { Message } from '../../iggy/client.ts';

/** Hides whatever in a server's words could come from a row, so that the status can show them. */
export function withoutValues(errorText: string, messages: readonly Message[]): string {
  const inHeaders = (headers: Message['headers'], word: string): boolean =>
    Buffer.isBuffer(headers)
      ? headers.includes(word)
      : headers.some(({ value }) => value.value.includes(word));
  // A payload may spell numbers, and letters beyond ASCII, otherwise than the server does.
  const isFromARow = (word: string): boolean =>
    /[^A-Za-z_]/.test(word) ||
    messages.some(
      ({ payload, headers }) =>
        (payload.includes(word) && !payload.includes(`"${word}":`)) || inHeaders(headers, word),
    );
  return errorText
    .slice(0, 500)
    .replace(/[\p{L}\p{N}_]+/gu, (word) => (/^[a-z]{1,3}$/.test(word) || !isFromARow(word) ? word : '…'));
}

/** The outcome names rows by their place among the request's `rows`. */
export function refusalOutcome(
  table: string,
  refusal: RowRefusal,
  rows: number,
  messages: readonly Message[],
): Outcome {
  const { server, errorText, rowErrors } = refusal;
  const named = [...rowErrors];
  // A server that names a row which does not exist cannot be trusted about the others.
  if (named.length > 0 && named.every(([index]) => index >= 0 && index < rows)) {
    const rejection = {
      cause: 'refusedByDestination',
      column: null,
      reason: `${server} refused this row`,
    } as const;
    return { kind: 'rowsRefused', rows: named.map(([index, detail]) => ({ ...rejection, index, detail })) };
  }
  const fault = new Fault(
    'WriteRefused',
    `${server} refuses rows for ${table} and names none. They wait until it accepts them, or accepts others and so shows them to be at fault. It said: ${withoutValues(errorText, messages)}`,
  );
  return { kind: 'refused', fault, detail: errorText };
}
