// These lists sort the error numbers of the binary protocol by their meaning.
import { type Advice, type RefusalKind, UnexpectedAnswer } from '../transport.ts';
import { MATCHING_SDK } from './sdk.ts';

const CHECK_SDK = `Check that the SDK matches the server: ${MATCHING_SDK}. Iggy 0.10 needs its HTTP API in iggy.url, such as http://iggy:3000.`;
export const ADVICE: Advice = {
  listener: 'its TCP transport is enabled and listens on this address (port 8090 by default)',
  wrongPort: `Check that the address is that of Iggy's TCP port (8090 by default), and whether it needs iggy:// or iggy+tls://. ${CHECK_SDK}`,
  wrongRelease: CHECK_SDK,
};

export const REFUSALS = new Map<number, RefusalKind>([
  ...[20, 1009, 1010, 2010, 2011, 3007, 3021].map((number) => [number, 'absent'] as const),
  [41, 'forbidden'],
  [2013, 'exists'],
  [4041, 'unknownOption'],
  [4100, 'invalidOffset'],
]);
/** After these errors the request was not carried out, and needs a new login. */
export const SESSION_ENDED = [30, 40, 78, 14001];
export const USER_INACTIVE = 47;
/** Iggy 0.8 answers an unknown token with 20. The 0.10 SDK turns most refusals of a login into 40. */
export const LOGIN_REFUSED = [20, 40, 42, 43, 44, 53, 54, USER_INACTIVE];
/** These errors mean that the server does not understand the request, or refuses the protocol's version. */
const PROTOCOL_MISMATCH = [3, 4, 14003];
/** The first three mean not committed, not accepted, and topic busy. Failures of files and shards begin at 10,000. */
const TRANSIENT = [57, 58, 88, ...SESSION_ENDED];

export class ServerError extends UnexpectedAnswer {
  readonly number: number;

  constructor(number: number) {
    const isTransient = TRANSIENT.includes(number) || (number >= 10_000 && number < 12_000);
    const advice = PROTOCOL_MISMATCH.includes(number) ? CHECK_SDK : undefined;
    super(isTransient ? 'unavailable' : 'refused', `with error ${number}`, advice);
    this.number = number;
  }
}
