// The PromQL that the chart ships.
import { ofKind, render } from './render.ts';

const objects = render({ monitoring: { provider: 'prometheus-operator', dashboard: { enabled: true } } });

export const ruleGroups = ofKind(objects, 'PrometheusRule').flatMap(({ spec }) => spec.groups);
export const alerts = ruleGroups.flatMap(({ rules }) => rules);
export const dashboard = JSON.parse(ofKind(objects, 'ConfigMap')[0].data['sluice.json']);
export const panelQueries: string[] = dashboard.panels.flatMap(({ targets }) =>
  targets.map(({ expr }) => expr),
);

/** The metrics that a text names. A histogram's series count as the histogram. */
function metricsIn(text: string): string[] {
  const names = text.match(/\b(sluice|process|nodejs)_\w+/g) ?? [];
  return [...new Set(names.map((name) => name.replace(/_(bucket|count|sum)$/, '')))].sort();
}

export const queriedMetrics = metricsIn(JSON.stringify([alerts, dashboard]));
