// The part of a spec that only the operator reads: how the workers run.
import { z } from 'zod';
import { duration, GROUP, objectName, RFC_3339, type Rule, withRules } from './fields.ts';
import { timeExists } from './pipeline.ts';

/** Annotations on a resource. With "true", the operator leaves its workers as they are. */
export const PAUSED = `${GROUP}/paused`;
/** Until this time the operator keeps a pod in which `kubectl sluice` runs commands. */
export const CONSOLE_UNTIL = `${GROUP}/console-until`;
/** The consumer name that a resource is meant to change to. */
export const NEW_CONSUMER = `${GROUP}/new-consumer`;

/** A sink remembers this many ids of replays, and as many of redrives. It refuses more, so that none runs twice. */
export const MOST_REQUEST_IDS = 1000;

/** A part of the Pod API, which the API server checks when the operator applies it. */
const podApiObject = z.looseObject({}).meta({ 'x-kubernetes-preserve-unknown-fields': true });

function wholeNumberOr(text: RegExp, expected: string): z.ZodUnion<[z.ZodInt, z.ZodString]> {
  return z.union([z.int().min(0), z.string().max(40).regex(text, expected)], expected);
}

const quantity = wholeNumberOr(
  /^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$/,
  'expected a quantity such as 2, 500m or 512Mi',
);

const amounts = z.strictObject({
  cpu: quantity.optional().describe('Cores, such as 1 or 500m.'),
  memory: quantity.optional().describe('Bytes, such as 512Mi.'),
  'ephemeral-storage': quantity
    .optional()
    .describe("Bytes of local disk, for the log and for an S3Sink's unfinished objects."),
});

type TextMap = Record<string, string>;

function noKeyBegins(prefix: string, because: string): Rule<TextMap> {
  return {
    cel: `self.all(key, !key.startsWith('${prefix}'))`,
    holds: (map) => Object.keys(map).every((key) => !key.startsWith(prefix)),
    message: `keys that begin with ${prefix} ${because}`,
  };
}

function textMap(value: z.ZodString, description: string, ...rules: Rule<TextMap>[]): z.ZodType<TextMap> {
  return withRules(
    z.record(z.string(), value).meta({ description, maxProperties: 64 }),
    noKeyBegins(`${GROUP}/`, "are the operator's"),
    ...rules,
  );
}

const labelValue = z
  .string()
  .max(63)
  .regex(/^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$/, 'expected a label value');

const toleration = z.strictObject({
  key: z.string().optional().describe('The key of the taint. Without it, every key.'),
  operator: z.enum(['Equal', 'Exists']).optional().describe('By default Equal.'),
  value: z.string().optional().describe('The value of the taint.'),
  effect: z
    .enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute', ''])
    .optional()
    .describe('The effect of the taint. Without it, every effect.'),
  tolerationSeconds: z.int().optional().describe('How long a NoExecute taint is tolerated.'),
});

const pod = z
  .strictObject({
    resources: z
      .strictObject({
        requests: amounts
          .optional()
          .describe(
            "By default the chart's workers.defaults: 100m of CPU and 256Mi, or the limit if it is lower.",
          ),
        limits: amounts
          .optional()
          .describe(
            "By default the chart's workers.defaults: 512Mi, or the request if it is higher, and no limit on CPU.",
          ),
      })
      .optional()
      .describe('What one worker may use.'),
    labels: textMap(labelValue, "More labels. They cannot replace the operator's own.").optional(),
    annotations: textMap(
      z.string(),
      'More annotations.',
      noKeyBegins('container.apparmor.security.beta.kubernetes.io/', 'could lift the confinement of the pod'),
    ).optional(),
    nodeSelector: z.record(z.string(), labelValue).optional().describe('Labels that a node must have.'),
    tolerations: z.array(toleration).optional().describe('Taints that the pods tolerate.'),
    affinity: podApiObject.optional().describe('As in a Pod: see kubectl explain pod.spec.affinity.'),
    topologySpreadConstraints: z
      .array(podApiObject)
      .optional()
      .describe('As in a Pod: see kubectl explain pod.spec.topologySpreadConstraints.'),
    priorityClassName: objectName.optional().describe('The PriorityClass of the pods.'),
    automountServiceAccountToken: z
      .boolean()
      .default(false)
      .describe('Whether the pods get a Kubernetes token. Sluice needs none, but a sidecar may.'),
  })
  .describe('Settings for the pods of workers and of Jobs.');

export const replayRequest = z.strictObject({
  id: z.string().min(1).max(100).describe('Any text, such as the date. Each id runs once.'),
  to: withRules(
    wholeNumberOr(
      new RegExp(`^(earliest|latest|previous|\\d{1,20}|${RFC_3339})$`),
      'expected earliest, latest, previous, an offset, or a time such as 2026-01-31T08:00:00Z',
    ).describe(
      'Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay.',
    ),
    timeExists,
  ),
  topic: z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe('One of the topics that the sink reads. By default all of them.'),
  partition: z.int().min(0).max(1_000_000).optional().describe('One partition. By default all of them.'),
  dryRun: z
    .boolean()
    .optional()
    .describe(
      'Only reports, in status.replayDryRun, how many messages would be repeated or skipped. The workers keep running.',
    ),
});

const workers = z.int().min(1).max(256);

const autoscaling = withRules(
  z
    .strictObject({
      minReplicas: workers.default(1).describe('The fewest workers.'),
      maxReplicas: workers.describe(
        'The most workers. There are never more than partitions, unless minReplicas asks for it.',
      ),
      targetLag: z
        .union([z.int().min(1), duration], 'expected a number of messages, or a duration such as 30s')
        .default('30s')
        .describe(
          'The lag above which workers are added: the age of the oldest waiting message, such as 30s, or a number of messages.',
        ),
      scaleUpDelay: duration
        .default('30s')
        .describe('How long busy workers must lag before they are doubled.'),
      scaleDownDelay: duration
        .default('10m')
        .describe('How long half of them must be enough before they are halved.'),
    })
    .describe(
      'Sets the number of workers by the lag, in place of replicas. None are added while the destination is what holds them.',
    ),
  {
    cel: 'self.minReplicas <= self.maxReplicas',
    holds: ({ minReplicas, maxReplicas }) => minReplicas <= maxReplicas,
    message: 'minReplicas cannot be above maxReplicas',
  },
);

export const workloadFields = {
  replicas: z
    .int()
    .min(0)
    .max(256)
    .default(1)
    .describe('The number of workers. The partitions are divided among them.'),
  autoscaling: autoscaling.optional(),
  suspend: z.boolean().default(false).describe('Stops the workers. Their offsets are kept.'),
  replay: replayRequest
    .optional()
    .describe(
      'Moves the offsets once, with the workers stopped. A request that is present when the resource is created is skipped.',
    ),
  deletionPolicy: z
    .enum(['keepOffsets', 'deleteOffsets'])
    .default('keepOffsets')
    .describe(
      'What deleting this resource does to its offsets and checkpoints in Iggy. Dead letters always stay.',
    ),
  serviceAccountName: objectName
    .optional()
    .describe('An existing ServiceAccount for the workers. By default the operator makes <kind>-<name>.'),
  serviceAccountAnnotations: textMap(
    z.string(),
    'Annotations for the ServiceAccount that the operator makes, such as iam.gke.io/gcp-service-account.',
  ).optional(),
  logLevel: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .optional()
    .describe("Of the workers. By default the chart's logLevel."),
  pod: pod.prefault({}),
};

/** Rules across fields. The API server alone checks them, since only the operator reads these fields. */
export const workloadRules = [
  {
    rule: '!(has(self.serviceAccountName) && has(self.serviceAccountAnnotations))',
    message:
      'serviceAccountAnnotations is for the account that the operator makes: with serviceAccountName, annotate that account',
  },
];

/** The same, for the kinds that have `replay`. */
export const replayRules = [
  {
    rule: '!has(self.replay) || !has(self.replay.topic) || !has(self.iggy.topics) || self.replay.topic in self.iggy.topics',
    message: 'replay.topic must be one of iggy.topics',
  },
];

/** A rule of the whole resource, since it compares the spec with the status. */
export const replayIdRule = {
  rule: `!has(self.spec.replay) || (has(self.spec.replay.dryRun) && self.spec.replay.dryRun) || !has(self.status) || !has(self.status.replayIds) || size(self.status.replayIds) < ${MOST_REQUEST_IDS} || self.spec.replay.id in self.status.replayIds`,
  message: `this sink has had ${MOST_REQUEST_IDS} replays, which is the limit: remove ids that Git no longer holds from status.replayIds, with kubectl edit --subresource=status`,
};

export type WorkloadSpec = z.output<z.ZodObject<typeof workloadFields>>;
export type Autoscaling = z.output<typeof autoscaling>;
export type ReplayRequest = z.output<typeof replayRequest>;
