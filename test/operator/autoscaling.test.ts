// The number of workers over hours of given load, with the clock given too.
import { expect, test } from 'vitest';
import { resource } from '../../crds/resources.ts';
import { nextScale, replicasOf } from '../../operator/scale.ts';
import { HEALTHY } from './fake-worker.ts';
import { IGGY, sinkManifest } from './installation.ts';

/** Runs a sink whose workers each manage 1,000 messages a second, and returns each number of workers that it had. */
function sizes({ arrivals, partitions = 16, destination = Infinity, problems = [], targetLag = '30s' }) {
  const owner = resource.parse(sinkManifest('orders', { autoscaling: { maxReplicas: 12, targetLag } }));
  const trend = { since: 0 };
  const seen = [1];
  let lag = 0;
  for (let second = 0; second < 4 * 3600; second++) {
    const replicas = replicasOf(owner);
    if (replicas !== seen.at(-1)) seen.push(replicas);
    lag += arrivals(second);
    const stored = Math.min(lag, replicas * 1000, destination);
    lag -= stored;
    const reports = Array.from({ length: replicas }, (_, shard) => ({
      ...HEALTHY,
      problems,
      partitions: Math.ceil((partitions - shard) / replicas),
      lag: lag / replicas,
      lagSeconds: lag / Math.max(stored, 1),
      busy: stored / replicas / 1000,
    }));
    const unplaced = reports.map(() => undefined);
    owner.status = { scale: nextScale(owner, trend, { now: second * 1000, unplaced, reports }) };
  }
  return seen;
}

test.each(['30s', 50_000])('a burst adds workers, which go again after it (targetLag %s)', (targetLag) => {
  const seen = sizes({ arrivals: (second) => (second < 600 ? 6000 : 100), targetLag });
  const peak = seen.indexOf(Math.max(...seen));
  expect(seen[peak]).toBeGreaterThanOrEqual(8);
  expect(seen.slice(0, peak + 1)).toEqual(seen.slice(0, peak + 1).toSorted((a, b) => a - b));
  expect(seen.slice(peak)).toEqual(seen.slice(peak).toSorted((a, b) => b - a));
  expect(seen.at(-1)).toBe(1);
});

test.each([900, 1100, 1900, 2100, 3000, 4100, 7900])('a steady %i messages a second never flaps', (rate) => {
  const seen = sizes({ arrivals: () => rate });
  const turns = seen.filter((size, at) => size < seen[at - 1] && size < seen[at + 1]);
  expect(turns).toEqual([]);
  expect(seen.at(-1) * 1000).toBeGreaterThanOrEqual(rate);
});

test('there are never more workers than partitions', () => {
  expect(sizes({ arrivals: () => 50_000, partitions: 3 })).toEqual([1, 2, 3]);
});

test('none are added while the destination is slow, or a problem holds the sink', () => {
  expect(sizes({ arrivals: () => 5000, destination: 300 })).toEqual([1]);
  const problems = [{ severity: 'error', reason: 'QuotaExceeded', message: 'Too many bytes.' }];
  expect(sizes({ arrivals: () => 5000, problems })).toEqual([1]);
});

test('an S3Sink gives up idle workers, although its messages wait a minute for their object', () => {
  const spec = { iggy: IGGY, s3: { bucket: 'lake' }, autoscaling: { maxReplicas: 4 } };
  const owner = resource.parse({ ...sinkManifest('orders'), kind: 'S3Sink', spec });
  owner.status = { scale: { replicas: 4 } };
  const trend = { since: 0 };
  for (let second = 0; second < 3600; second++) {
    const report = { ...HEALTHY, partitions: 4, lag: second % 62, lagSeconds: second % 62, busy: 0.01 };
    const reports = Array.from({ length: replicasOf(owner) }, () => report);
    const unplaced = reports.map(() => undefined);
    owner.status = { scale: nextScale(owner, trend, { now: second * 1000, unplaced, reports }) };
  }
  expect(replicasOf(owner)).toBe(1);
});

test('more workers are not tried again while a halted rollout keeps the present ones', () => {
  const owner = resource.parse(sinkManifest('orders', { replicas: 4 }));
  const limit = { replicas: 2, generation: 1, until: '2026-01-31T08:00:00Z', cause: 'A quota.' };
  owner.metadata.generation = 1;
  owner.status = { scale: { replicas: 4, limit } };
  const facts = { now: Date.parse(limit.until), unplaced: [], reports: [] };
  expect(nextScale(owner, { since: 0 }, { ...facts, isKept: true })).toEqual({ replicas: 4, limit });
  expect(nextScale(owner, { since: 0 }, facts)).toBeUndefined();
});
