// Writes the files that come from the schemas in crds/. With --check, it only fails if one is stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import { definition, KINDS, type OpenApiSchema, specSchema, statusSchema } from '../crds/definition.ts';
import { API_VERSION } from '../crds/fields.ts';
import { referenceExpressions } from '../crds/references.ts';

const NOTICE = 'Generated from crds/ by `npm run generate`. Do not edit.';

function chartTemplate(): string {
  const documents = KINDS.map((kind) =>
    // Kubernetes reads YAML 1.1, where more words need quotes.
    stringify(definition(kind), { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }),
  );
  return `{{- /* ${NOTICE} */}}\n{{- if .Values.crds.install }}\n${documents.join('---\n')}{{- end }}\n`;
}

/** For the chart's admission policy. */
function references(): string {
  const kinds = KINDS.map((kind) => ({
    kind: kind.kind,
    plural: kind.plural,
    ...referenceExpressions(specSchema(kind)),
  }));
  return `${JSON.stringify(kinds, undefined, 2)}\n`;
}

/** For editors. A manifest's other documents, such as its Secrets, pass unchecked. */
function jsonSchema(): string {
  const closed = (schema: OpenApiSchema): object => ({
    ...Object.fromEntries(Object.entries(schema).filter(([key]) => !key.startsWith('x-kubernetes-'))),
    ...('x-kubernetes-int-or-string' in schema && { type: ['integer', 'string'] }),
    ...(schema.items && { items: closed(schema.items) }),
    ...(schema.properties && {
      properties: Object.fromEntries(
        Object.entries(schema.properties).map(([name, field]) => [name, closed(field)]),
      ),
      additionalProperties: 'x-kubernetes-preserve-unknown-fields' in schema,
    }),
  });
  const allOf = KINDS.map((kind) => ({
    if: { required: ['kind'], properties: { kind: { const: kind.kind } } },
    // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema has this name
    then: {
      required: ['apiVersion', 'metadata', 'spec'],
      properties: { apiVersion: { const: API_VERSION }, spec: closed(specSchema(kind)) },
    },
  }));
  return `${JSON.stringify({ $schema: 'http://json-schema.org/draft-07/schema#', $comment: NOTICE, allOf })}\n`;
}

const code = (value: unknown): string => `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``;
const prose = (text = ''): string => text.replace(/[|<*]/g, '\\$&');

function typeOf(schema: OpenApiSchema): string {
  if (schema.enum) return schema.enum.filter(Boolean).map(code).join(', ');
  if (schema.items) return `list of ${typeOf(schema.items)}s`;
  if (typeof schema.additionalProperties === 'object')
    return `map of ${typeOf(schema.additionalProperties)}s`;
  if (schema.maximum !== undefined) return `${schema.type}, ${schema.minimum} to ${schema.maximum}`;
  return schema.type ?? 'integer or string';
}

function rulesOf(schema: OpenApiSchema): string[] {
  return (schema['x-kubernetes-validations'] ?? []).map(({ message }) => `Rule: ${prose(message)}.`);
}

function row(path: string, field: OpenApiSchema, required: boolean): string {
  const given = field.default === undefined || field.properties ? '' : code(field.default);
  const text = [prose(field.description), ...rulesOf(field)].join(' ');
  return `| ${code(path)} | ${typeOf(field)} | ${required ? 'required' : given} | ${text} |`;
}

/** A row for each field below `parent`. A field that repeats its parent's form, or bigquery.schema's, is not opened again. */
function rows(parent: OpenApiSchema, prefix = '', parentName = ''): string[] {
  return Object.entries(parent.properties ?? {}).flatMap(([name, field]) => [
    row(prefix + name, field, parent.required?.includes(name) ?? false),
    ...(name === parentName || (name === 'schema' && parentName === 'routes')
      ? []
      : rows(field.items ?? field, `${prefix}${name}${field.items ? '[]' : ''}.`, name)),
  ]);
}

function section(heading: string, schema: OpenApiSchema): string {
  const table = ['| Field | Type | Default | Description |', '| --- | --- | --- | --- |', ...rows(schema)];
  return [`## ${heading}`, prose(schema.description), table.join('\n'), ...rulesOf(schema)].join('\n\n');
}

function reference(): string {
  const parts = [
    `<!-- ${NOTICE} -->`,
    '# Field reference',
    `Every kind has \`apiVersion: ${API_VERSION}\`. \`kubectl explain\` shows the same text. A required field is required only where its parent is given.`,
    ...KINDS.map((kind) => section(`${kind.kind} spec`, specSchema(kind))),
    section('Status', statusSchema()),
  ];
  return `${parts.join('\n\n')}\n`;
}

const { values } = parseArgs({ options: { check: { type: 'boolean' } } });
const files = {
  'charts/sluice/templates/crds.yaml': chartTemplate(),
  'charts/sluice/files/references.json': references(),
  'schema.json': jsonSchema(),
  'docs/reference.md': reference(),
};
for (const [name, text] of Object.entries(files)) {
  const file = new URL(`../${name}`, import.meta.url);
  if (!values.check) {
    writeFileSync(file, text);
  } else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    console.error(`${name} is stale. Fix it with: npm run generate`);
    process.exitCode = 1;
  }
}
