// The reference page: fields, reasons, commands, metrics and alerts, each from where the source declares it.
import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { Registry } from 'prom-client';
import { parse } from 'yaml';
import { program as sluice } from '../cli/commands.ts';
import { program as plugin } from '../cli/kubectl/commands.ts';
import { KINDS, type OpenApiSchema, specSchema, statusSchema } from '../crds/definition.ts';
import { API_VERSION } from '../crds/fields.ts';
import { CAUSE_MEANINGS, OPERATOR_REASONS, WORKER_REASONS } from '../crds/reasons.ts';
import { createMetrics } from '../operator/metrics.ts';
import { type Measured, workerMetrics } from '../worker/status/metrics.ts';
import { Tally } from '../worker/status/tally.ts';

interface Alert {
  readonly alert: string;
  readonly for?: string;
  readonly labels: { readonly severity: string };
  readonly annotations: { readonly summary: string };
}

const code = (value: unknown): string =>
  `\`${(typeof value === 'string' && value) || JSON.stringify(value)}\``;
const prose = (text = ''): string => text.replace(/[|<*]/g, '\\$&');

function typeOf(schema: OpenApiSchema): string {
  if (schema.enum) return schema.enum.filter(Boolean).map(code).join(', ');
  const plural = (inner: OpenApiSchema): string => typeOf(inner).replace(/integer|string|object/g, '$&s');
  if (schema.items) return `list of ${plural(schema.items)}`;
  if (typeof schema.additionalProperties === 'object') return `map of ${plural(schema.additionalProperties)}`;
  const type = schema.type ?? 'integer or string';
  return schema.maximum === undefined ? type : `${type}, ${schema.minimum} to ${schema.maximum}`;
}

function rulesOf(schema: OpenApiSchema): string[] {
  return (schema['x-kubernetes-validations'] ?? []).map(({ message }) => `Rule: ${prose(message)}.`);
}

function row(path: string, field: OpenApiSchema, required: boolean): string[] {
  const given = field.default === undefined || field.properties ? '' : code(field.default);
  const text = [prose(field.description), ...rulesOf(field)].join(' ');
  return [code(path), typeOf(field), required ? 'required' : given, text];
}

/** A row for each field below `parent`. A field that repeats its parent's form, or bigquery.schema's, is not opened again. */
function rows(parent: OpenApiSchema, prefix = '', parentName = ''): string[][] {
  return Object.entries(parent.properties ?? {}).flatMap(([name, field]) => [
    row(prefix + name, field, parent.required?.includes(name) ?? false),
    ...(name === parentName || (name === 'schema' && parentName === 'routes')
      ? []
      : rows(field.items ?? field, `${prefix}${name}${field.items ? '[]' : ''}.`, name)),
  ]);
}

function table(heading: readonly string[], body: readonly string[][]): string {
  return [heading, heading.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function fields(heading: string, schema: OpenApiSchema): string[] {
  const all = table(['Field', 'Type', 'Default', 'Description'], rows(schema));
  return [`## ${heading}`, prose(schema.description), all, ...rulesOf(schema)];
}

function reasons(heading: string, meanings: Readonly<Record<string, string>>): string[] {
  return [`### ${heading}`, ...Object.entries(meanings).flatMap(([name, text]) => [`#### ${name}`, text])];
}

function commands(parent: Command, path = parent.name()): string[] {
  const help = parent.createHelp();
  const own = help.visibleCommands(parent).filter((command) => command.name() !== 'help');
  return own.flatMap((command) => {
    const name = `${path} ${command.name()}`;
    if (command.commands.length > 0) return commands(command, name);
    const terms = [
      ...help.visibleArguments(command).map((each) => [each.name().toUpperCase(), each.description]),
      ...command.options
        .filter(({ hidden }) => !hidden)
        .map((each) => [each.flags, help.optionDescription(each)]),
    ];
    const description = command.description().replace(/^./, (letter) => letter.toUpperCase());
    const list = terms.map(([term, text]) => `- ${code(term)}: ${prose(text)}`).join('\n');
    return [`### ${name}`, `${prose(description)}.`, ...(list ? [list] : [])];
  });
}

function metrics(heading: string, registry: Registry): string[] {
  const own = registry.getMetricsAsArray().filter(({ name }) => name.startsWith('sluice_'));
  const body = own.map((metric) => {
    const { labelNames = [] } = metric as { labelNames?: string[] };
    return [code(metric.name), String(metric.type), labelNames.map(code).join(', '), prose(metric.help)];
  });
  return [`### ${heading}`, table(['Metric', 'Type', 'Labels', 'Meaning'], body)];
}

function alerts(): string {
  const file = new URL('../charts/sluice/files/alerts.yaml', import.meta.url);
  const all = Object.values(parse(readFileSync(file, 'utf8')) as Record<string, Alert[]>).flat();
  const body = all.map(({ alert, labels, annotations, for: after = '' }) => [
    code(alert),
    labels.severity,
    after,
    annotations.summary.replace(/\{\{ \$labels\.(\w+) }}/g, (_, label: string) => label.toUpperCase()),
  ]);
  return table(['Alert', 'Severity', 'After', 'Summary'], body);
}

export function reference(): string {
  const specs = KINDS.map(({ kind }) => `[${kind}](#${kind.toLowerCase()}-spec)`).join(', ');
  return [
    '# Reference',
    `The fields of ${specs} and the [status](#status); then [reasons](#reasons), [causes of rejection](#causes-of-rejection), [commands](#commands), [metrics](#metrics) and [alerts](#alerts).`,
    `Every kind has \`apiVersion: ${API_VERSION}\`. \`kubectl explain\` shows the same text. A required field is required only where its parent is given.`,
    'A duration is written as `250ms`, `30s`, `1h30m` or `7d`, and a size as a number of bytes, `8M` or `128Mi`.',
    ...KINDS.flatMap((kind) => fields(`${kind.kind} spec`, specSchema(kind))),
    ...fields('Status', statusSchema()),
    '## Reasons',
    ...reasons('From the workers', WORKER_REASONS),
    ...reasons('From the operator', OPERATOR_REASONS),
    '## Causes of rejection',
    table(
      ['Cause', 'Meaning'],
      Object.entries(CAUSE_MEANINGS).map(([cause, text]) => [code(cause), text]),
    ),
    '## Commands',
    ...commands(sluice),
    ...commands(plugin),
    '## Metrics',
    ...metrics('Workers', workerMetrics({} as Measured, new Tally())),
    ...metrics('The operator', createMetrics(() => []).registry),
    '## Alerts',
    alerts(),
  ].join('\n\n');
}
