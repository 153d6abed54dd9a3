// The table of kinds, and the CustomResourceDefinition that each kind's zod schema gives.
import { z } from 'zod';
import { GROUP, type Rule, VERSION } from './fields.ts';
import {
  bigQuerySinkSpec,
  bigQuerySourceSpec,
  type Resource,
  type ResourceOf,
  s3SinkSpec,
  scopeDBSinkSpec,
} from './resources.ts';
import { resourceStatus } from './status.ts';
import { replayIdRule, replayRules, workloadRules } from './workload.ts';

export interface Kind {
  readonly kind: Resource['kind'];
  readonly plural: string;
  readonly shortName: string;
  readonly spec: z.ZodType;
  /** The heading under which `kubectl get` shows the target. */
  readonly targetHeading: string;
  target(resource: Resource): string;
  /** What `sluice run` allows but a cluster does not. The API server checks these, and so does the operator. */
  readonly clusterRules: readonly Rule<Resource['spec']>[];
}

/** A pod's files and variables are not the tenant's to read: among them may be tokens that a webhook added. */
const googleKeyInSecret: Rule<Resource['spec']> = {
  cel: '!has(self.bigquery.credentials) || !(has(self.bigquery.credentials.file) || has(self.bigquery.credentials.env))',
  holds: (spec) =>
    !('bigquery' in spec) ||
    (spec.bigquery.credentials?.file ?? spec.bigquery.credentials?.env) === undefined,
  message: 'bigquery.credentials.file and .env are for sluice run: in a cluster, use secretRef',
};

export const KINDS: readonly Kind[] = [
  {
    kind: 'BigQuerySink',
    plural: 'bigquerysinks',
    shortName: 'bqsink',
    spec: bigQuerySinkSpec,
    targetHeading: 'Table',
    target: ({ spec: { bigquery } }: ResourceOf<'BigQuerySink'>) =>
      `${bigquery.dataset}.${bigquery.table ?? '*'}${bigquery.routing ? ' (routed)' : ''}`,
    clusterRules: [googleKeyInSecret],
  },
  {
    kind: 'S3Sink',
    plural: 's3sinks',
    shortName: 's3s',
    spec: s3SinkSpec,
    targetHeading: 'Bucket',
    target: ({ spec: { s3 } }: ResourceOf<'S3Sink'>) => [s3.bucket, s3.prefix].filter(Boolean).join('/'),
    clusterRules: [],
  },
  {
    kind: 'ScopeDBSink',
    plural: 'scopedbsinks',
    shortName: 'sdbsink',
    spec: scopeDBSinkSpec,
    targetHeading: 'Table',
    target: ({ spec: { scopedb } }: ResourceOf<'ScopeDBSink'>) => `${scopedb.schema}.${scopedb.table}`,
    clusterRules: [],
  },
  {
    kind: 'BigQuerySource',
    plural: 'bigquerysources',
    shortName: 'bqsource',
    spec: bigQuerySourceSpec,
    targetHeading: 'Topics',
    target: ({ spec: { iggy, queries } }: ResourceOf<'BigQuerySource'>) =>
      `${iggy.stream}/${queries[0]?.topic ?? queries[0]?.name}${queries.length > 1 ? ` (+${queries.length - 1})` : ''}`,
    clusterRules: [googleKeyInSecret],
  },
];

export interface OpenApiSchema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  required?: string[];
  properties?: Record<string, OpenApiSchema>;
  additionalProperties?: OpenApiSchema | boolean;
  items?: OpenApiSchema;
  anyOf?: OpenApiSchema[];
  'x-kubernetes-validations'?: { rule: string; message: string }[];
  [keyword: string]: unknown;
}

/** Rewrites JSON Schema as the "structural" subset that Kubernetes takes. */
function structural(schema: OpenApiSchema): OpenApiSchema {
  const { properties, additionalProperties, items, anyOf, ...node } = schema;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (anyOf) {
    if (anyOf.map(({ type }) => type).join() !== 'integer,string') {
      throw new Error('The only union that a CRD can hold is that of an integer and a string.');
    }
    for (const { type: _type, ...limits } of anyOf.map(structural)) Object.assign(node, limits);
    return { ...node, 'x-kubernetes-int-or-string': true };
  }
  if (items) return { ...node, items: structural(items) };
  if (node['x-kubernetes-preserve-unknown-fields']) return node;
  if (properties) {
    const entries = Object.entries(properties).map(([name, child]) => [name, structural(child)] as const);
    // The API server tries an object's rules on its default before it fills in the defaults of its fields.
    if (node.default)
      node.default = Object.fromEntries(entries.map(([name, child]) => [name, child.default]));
    return { ...node, properties: Object.fromEntries(entries) };
  }
  return typeof additionalProperties === 'object'
    ? { ...node, additionalProperties: structural(additionalProperties) }
    : node;
}

function openApi(schema: z.ZodType): OpenApiSchema {
  return structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) as OpenApiSchema);
}

export function specSchema(kind: Kind): OpenApiSchema {
  const spec = openApi(kind.spec);
  const rules = [
    ...(spec['x-kubernetes-validations'] ?? []),
    ...workloadRules,
    ...(spec.properties?.replay ? replayRules : []),
    ...kind.clusterRules.map(({ cel, message }) => ({ rule: cel, message })),
  ];
  return { ...spec, 'x-kubernetes-validations': rules };
}

export function statusSchema(): OpenApiSchema {
  // With no status at all, kstatus would call a resource healthy before the operator has seen it.
  return { ...openApi(resourceStatus), default: { observedGeneration: -1 } };
}

export function definition(kind: Kind): object {
  const ready = '.status.conditions[?(@.type=="Ready")]';
  const spec = specSchema(kind);
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${kind.plural}.${GROUP}`, annotations: { 'helm.sh/resource-policy': 'keep' } },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: {
        kind: kind.kind,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        shortNames: [kind.shortName],
        categories: ['sluice'],
      },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: {
            status: {},
            scale: {
              specReplicasPath: '.spec.replicas',
              statusReplicasPath: '.status.replicas',
              labelSelectorPath: '.status.selector',
            },
          },
          additionalPrinterColumns: [
            { name: 'Ready', type: 'string', jsonPath: `${ready}.status` },
            { name: 'Reason', type: 'string', jsonPath: `${ready}.reason` },
            { name: kind.targetHeading, type: 'string', jsonPath: '.status.target' },
            { name: 'Workers', type: 'string', jsonPath: '.status.workers' },
            { name: 'Lag', type: 'integer', jsonPath: '.status.lag' },
            spec.properties?.queries
              ? { name: 'Sent', type: 'integer', jsonPath: '.status.stored' }
              : { name: 'Rejected', type: 'integer', jsonPath: '.status.rejected' },
            { name: 'Checked', type: 'date', jsonPath: '.status.observedAt' },
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
            { name: 'Message', type: 'string', jsonPath: `${ready}.message`, priority: 1 },
          ],
          schema: {
            openAPIV3Schema: {
              type: 'object',
              description: spec.description,
              required: ['spec'],
              properties: { spec, status: statusSchema() },
              ...(spec.properties?.replay && { 'x-kubernetes-validations': [replayIdRule] }),
            },
          },
        },
      ],
    },
  };
}
