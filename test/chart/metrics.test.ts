// The alerts and the dashboard name the metrics that the programs expose.
import { expect, test } from 'vitest';
import { createMetrics } from '../../operator/metrics.ts';
import { WORKER_METRICS } from '../../worker/status/metrics.ts';
import { queriedMetrics } from './queries.ts';

const { registry } = createMetrics(() => []);
const exposed = [...registry.getMetricsAsArray().map(({ name }) => name), ...WORKER_METRICS];
const own = (names: string[]) => [...new Set(names.filter((name) => name.startsWith('sluice_')))].sort();

test("the chart queries all of Sluice's metrics, and none that does not exist", () => {
  expect(exposed).toEqual(expect.arrayContaining(queriedMetrics));
  expect(own(queriedMetrics)).toEqual(own(exposed));
});
