// The alerts, the dashboard and their page name the metrics that the programs expose.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createMetrics } from '../../operator/metrics.ts';
import { WORKER_METRICS } from '../../worker/status/metrics.ts';
import { alerts, metricsIn, queriedMetrics } from './queries.ts';

const { registry } = createMetrics(() => []);
const exposed = [...registry.getMetricsAsArray().map(({ name }) => name), ...WORKER_METRICS];
const own = (names: string[]) => [...new Set(names.filter((name) => name.startsWith('sluice_')))].sort();
const page = readFileSync(join(import.meta.dirname, '../../docs/monitoring.md'), 'utf8');

test("the chart queries all of Sluice's metrics, and none that does not exist", () => {
  expect(exposed).toEqual(expect.arrayContaining(queriedMetrics));
  expect(own(queriedMetrics)).toEqual(own(exposed));
});

test('the page lists every metric and every alert', () => {
  expect(own(metricsIn(page))).toEqual(own(exposed));
  expect(new Set(page.match(/\bSluice[A-Z]\w+/g))).toEqual(new Set(alerts.map(({ alert }) => alert)));
});
