// What the tests of the way into files share.
import { vi } from 'vitest';
import { merged } from '../../support/merged.ts';
import { ONCE, running } from './world.ts';

export const NEVER = { maxAge: '1h', maxMessages: 1_000_000 };
/** A call that fails is tried again at once, for as long as a test needs. */
export const TIRELESS = { retry: { maxAttempts: 100, initialDelay: '200ms', maxDelay: '200ms' } };
export const ROOMY = { memory: 2 ** 26 };

export const filing = (rotation, spec = {}, options = {}) =>
  running({ kind: 'S3Sink', spec: merged(ONCE, spec, { s3: { rotation } }), ...options });
export const upTo = (count) => Array.from({ length: count }, (_, index) => index);
export const sizes = ({ files }) => files.map(({ length }) => length);
export const counts = ({ tally: { stored, storedBytes, skipped } }) => ({ stored, storedBytes, skipped });
export const uploadsMeet = (fate) => (call) => (call.name === 'append' ? fate : undefined);
export const onDay = (day) => ({ at: new Date(day * 86_400_000).toISOString().slice(0, 10) });

export function countPolls({ iggy }) {
  const { mock } = vi.spyOn(iggy, 'poll');
  return () => mock.calls.filter(([{ topic }]) => topic === 'orders').length;
}
