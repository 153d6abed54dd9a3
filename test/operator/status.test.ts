import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { containerStatus, runningStatus } from './fake-worker.ts';
import { IMAGE, install, type Installation, type Operator, SINK } from './installation.ts';
import { moreReconciles, newTenant, until } from './tenant.ts';

const QUICK = { SLUICE_POLL_INTERVAL: '50ms', SLUICE_COUNTER_INTERVAL: '200ms' };
const error = (reason: string, message: string) => ({ severity: 'error' as const, reason, message });

let cluster: Installation;
let operator: Operator;
beforeAll(async () => {
  cluster = await install({ controllers: true });
  operator = await cluster.startOperator(QUICK);
});
afterAll(() => cluster?.stop());

describe('what the workers report', () => {
  test('a sink becomes Ready, as kubectl wait and kubectl get show', async () => {
    const user = await newTenant(cluster);
    await user.create({ replicas: 2 });
    expect((await user.reaches('Starting')).SchemaValid.status).toBe('Unknown');
    const [first, second] = await user.pods(2);
    await user.run(first, { lag: 40, stored: 5, rejected: { unknownField: 1 } });
    await expect.poll(async () => (await user.sink()).status.workers).toBe('1/2');
    expect(await user.reaches('Starting')).not.toHaveProperty('lag');

    await user.run(second, { lag: 2, stored: 6, rejected: { unknownField: 2, badValue: 4 } });
    await user.kubectl('wait', '--for=condition=Ready', 'bigquerysink/orders');
    expect(await user.reaches('Running')).toMatchObject({
      SchemaValid: { status: 'True' },
      Degraded: { status: 'False' },
      consumer: `sluice.bigquerysink.${user.namespace}.orders`,
      serviceAccount: 'bigquerysink-orders',
      partitions: 6,
      stored: 11,
      rejectedByCause: { unknownField: 3, badValue: 4 },
    });
    const table = (await user.kubectl('get', 'bigquerysinks')).split('\n').map((line) => line.split(/ +/));
    expect(table[0]).toEqual([
      'NAME',
      'READY',
      'REASON',
      'TABLE',
      'WORKERS',
      'LAG',
      'REJECTED',
      'CHECKED',
      'AGE',
    ]);
    expect(table[1].slice(0, -2)).toEqual(['orders', 'True', 'Running', 'shop.orders', '2/2', '42', '7']);
    const labels = `kind="BigQuerySink",resource_namespace="${user.namespace}",name="orders"`;
    const sample = `sluice_resource_condition{${labels},type="Ready",status="True",reason="Running"}`;
    await expect.poll(() => operator.metric(sample)).toBe(1);
  });

  test('kubectl describe explains a bad schema, and fixing it needs no other step', async () => {
    const user = await newTenant(cluster);
    await user.create();
    const [pod] = await user.pods();
    const problems = [error('SchemaInvalid', 'Column wait is an INTERVAL.')];
    const worker = await user.run(pod, { state: 'opening', schemaValid: false, problems });
    await user.setStatus(pod, runningStatus(worker, { ready: false }));
    expect(await user.reaches('SchemaInvalid')).toMatchObject({
      Ready: { status: 'False' },
      SchemaValid: { status: 'False', message: 'Column wait is an INTERVAL.' },
    });
    await expect
      .poll(() => user.kubectl('describe', 'bigquerysink/orders'))
      .toMatch(/Warning +SchemaInvalid .* sluice-operator +Column wait is an INTERVAL/);

    worker.report = {};
    expect((await user.reaches('Running')).SchemaValid.status).toBe('True');
    expect((await user.pods())[0].metadata.uid).toBe(pod.metadata.uid);
  });

  test('each cause has its reason and one Event, and the transition time follows the status alone', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    const reasons = [
      'SecretMissing',
      'IggyLoginFailed',
      'TopicNotFound',
      'PermissionDenied',
      'FromANewerWorker',
    ];
    const times = new Set();
    worker.report = { state: 'opening' };
    const since = (await user.reaches('Starting')).Ready.lastTransitionTime;
    await expect.poll(Date.now).toBeGreaterThan(Date.parse(since) + 1000);
    for (const reason of reasons) {
      worker.report = { problems: [error(reason, `Fix ${reason}.`)] };
      const { Ready } = await user.reaches(reason);
      expect(Ready).toMatchObject({ status: 'False', message: `Fix ${reason}.` });
      times.add(Ready.lastTransitionTime);
    }
    expect([...times]).toEqual([since]);
    await moreReconciles(operator, user.touch);
    await expect
      .poll(async () =>
        (await user.events())
          .flatMap((each): string[] => (each.type === 'Warning' ? [each.reason] : []))
          .sort(),
      )
      .toEqual(reasons.toSorted());
  });

  test('a warning degrades a sink that stays Ready, and notices and a redrive are shown', async () => {
    const user = await newTenant(cluster);
    const [first, second] = await user.running({ replicas: 2, rejected: { redrive: 'monday' } });
    const warning = (message) => ({ severity: 'warning' as const, reason: 'RowsRejected', message });
    const notice = { severity: 'notice' as const, reason: 'WeakDurability', message: 'No fsync.' };
    const redrive = { request: 'monday', finished: true };
    first.report = { rejected: { badValue: 1 }, problems: [warning('A bad value.'), notice], redrive };
    second.report = {
      rejected: { unknownField: 9 },
      unknownFields: ['coupon'],
      problems: [warning('ALTER TABLE orders ADD COLUMN coupon STRING'), notice],
    };
    await expect
      .poll(() => user.reaches('Running'))
      .toMatchObject({
        Degraded: {
          status: 'True',
          reason: 'RowsRejected',
          message: 'ALTER TABLE orders ADD COLUMN coupon STRING',
        },
        notices: ['WeakDurability: No fsync.'],
        unknownFields: ['coupon'],
        redrive,
      });
    await expect.poll(user.events).toContainEqual(expect.objectContaining({ reason: 'Redriven' }));
    first.report = second.report = {};
    await expect.poll(() => user.condition('Degraded')).toMatchObject({ status: 'False' });
  });

  test.each([
    ['hangs up', (response) => response.destroy(), 'ECONNRESET'],
    ['is some other server', (response) => response.end('private text'), 'not a report'],
    ['answers without bound', (response) => response.write(' '.repeat(2 ** 21)), 'not a report'],
  ])('a worker that %s gives Ready=Unknown', async (_, misbehave, cause) => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    worker.misbehave = misbehave;
    const { Ready } = await user.reaches('WorkerUnreachable');
    expect(Ready).toMatchObject({ status: 'Unknown', message: expect.stringContaining(cause) });
    expect(Ready.message).not.toContain('private text');
    worker.misbehave = undefined;
    await user.reaches('Running');
  });

  test('the status goes on after the last dead letter is gone, and a stale one is not written', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    const stale = await user.sink();
    for (const deadLetters of [
      { waiting: 1, oldest: '2026-01-31T08:00:00Z', causes: { noRoute: 1 } },
      { waiting: 0, causes: {} },
    ]) {
      worker.report = { deadLetters };
      await expect.poll(async () => (await user.sink()).status.deadLetters).toEqual(deadLetters);
    }
    await expect(cluster.api.replaceStatus(SINK, stale, stale.status)).rejects.toMatchObject({ code: 409 });
  });

  test('the API server takes the status of odd reports, and of every list and map that is emptied', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    const names = ['', '\0', '\ud83d', 'a/b~c', 'null', '<'.repeat(5000)];
    const counts = Object.fromEntries(names.map((name) => [name, 0.5]));
    const message = `x${'😀'.repeat(9000)}`;
    const odd = {
      problems: ['warning', 'notice'].map((severity) => ({ severity, reason: '', message })),
      lag: -1.5,
      lagSeconds: 0.25,
      read: 2 ** 53,
      skipped: 0.7,
      rejected: counts,
      unknownFields: names,
      collectedFields: counts,
      held: [{ topic: '', partition: 0, reason: '', lag: -1 }],
      redrive: { request: '', finished: false },
      deadLetters: { waiting: 1, oldest: 'no time', causes: { noRoute: 1 } },
    };
    const empty = { collectedFields: {}, held: [], deadLetters: { waiting: 0, causes: {} } };
    for (const [stored, report] of [odd, empty].entries()) {
      worker.report = { ...report, stored: stored + 1 };
      await expect.poll(async () => (await user.sink()).status.stored).toBe(stored + 1);
    }
  });

  test('there is no lag, rather than one of 0, while a worker has not reached Iggy', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    worker.report = { state: 'opening', partitions: 0, problems: [error('IggyUnavailable', 'Start it.')] };
    expect(await user.reaches('IggyUnavailable')).not.toHaveProperty('lag');
  });

  test('a changed spec is not Ready on the word of the old worker', async () => {
    const user = await newTenant(cluster);
    const [old] = await user.running();
    await user.change({ bigquery: { table: 'other' } });
    expect(await user.reaches('Starting')).toMatchObject({ workers: '0/1', target: 'shop.other' });
    await user.pods(0);
    await user.end(old.pod);
    await user.run((await user.pods())[0]);
    await user.reaches('Running');
  });
});

describe('what Kubernetes reports', () => {
  const killed = { terminated: { exitCode: 137, reason: 'OOMKilled', finishedAt: new Date().toISOString() } };
  const crashed = { terminated: { exitCode: 2, message: 'a log line\nThe last words.\n' } };
  const backOff = { waiting: { reason: 'CrashLoopBackOff' } };
  const refused = (message: string) =>
    containerStatus({ state: backOff, lastState: { terminated: { exitCode: 2, message } } });
  /** How Node really ends, with as much of its log as the kubelet keeps. */
  function nodeFailure(script: string) {
    const { status, stderr } = spawnSync(process.execPath, ['--max-old-space-size=16', '-e', script], {
      cwd: tmpdir(),
    });
    const terminated = { exitCode: status ?? 134, reason: 'Error', message: String(stderr).slice(-2048) };
    return containerStatus({ state: backOff, lastState: { terminated } });
  }
  const unschedulable = {
    type: 'PodScheduled',
    status: 'False',
    reason: 'Unschedulable',
    message: 'No CPU.',
  };

  test.each([
    ['ImagePullFailed', containerStatus({ state: { waiting: { reason: 'ImagePullBackOff' } } }), IMAGE],
    [
      'OutOfMemory',
      containerStatus({ state: backOff, lastState: killed }),
      '512Mi. Raise spec.pod.resources',
    ],
    ['ContainerFailed', containerStatus({ state: backOff, lastState: crashed }), 'code 2: The last words.'],
    ['ContainerFailed', nodeFailure('null.field'), 'TypeError: Cannot read properties of null'],
    ['OutOfMemory', nodeFailure('for (const all = []; ; ) all.push({})'), '512Mi'],
    ['ContainerFailed', refused("error: unknown option '--request=1'\n"), 'Clear workers.image'],
    [
      'ContainerFailed',
      refused('/a/resource.json is not valid:\n  spec.new: unknown\n'),
      'Clear workers.image',
    ],
    ['Unschedulable', { conditions: [unschedulable] }, 'No CPU.'],
  ])('%s', async (reason, status, advice) => {
    const user = await newTenant(cluster);
    await user.create();
    await user.setStatus((await user.pods())[0], status);
    expect((await user.reaches(reason)).Ready).toMatchObject({
      status: 'False',
      message: expect.stringContaining(advice),
    });
  });

  test('a kill for memory is the reason until the worker runs again, and then degrades the sink', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    worker.report = { state: 'opening' };
    await user.setStatus(worker.pod, runningStatus(worker, { restartCount: 1, lastState: killed }));
    await user.reaches('OutOfMemory');
    worker.report = {};
    expect((await user.reaches('Running')).Degraded).toMatchObject({ status: 'True', reason: 'OutOfMemory' });
  });

  test('a pod that admission refuses', async () => {
    const user = await newTenant(cluster);
    await user.create({ pod: { priorityClassName: 'absent' } });
    expect((await user.reaches('PodRefused')).Ready.message).toContain('no PriorityClass with name absent');
  });
});

describe('what a policy of the cluster refuses', () => {
  /** Refuses the updates of a tenant's sinks that fail the expression, and gives a function that lifts this. */
  async function demand(user, expression: string) {
    const { namespace: name } = user;
    const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
    const resources = [SINK.plural, `${SINK.plural}/status`];
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
      resourceRules: [{ apiGroups: ['sluice.dev'], apiVersions: ['*'], operations: ['UPDATE'], resources }],
    };
    const validations = [
      { expression: `!has(object.metadata.labels) && (${expression})`, message: 'Not here.' },
    ];
    await user.apply({
      ...common,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints, validations },
    });
    const binding = { policyName: name, validationActions: ['Deny'] };
    await user.apply({ ...common, kind: 'ValidatingAdmissionPolicyBinding', spec: binding });
    await until(() =>
      expect(user.kubectl('label', 'bigquerysink/orders', 'a=b', '--dry-run=server')).rejects.toThrow(
        'Not here.',
      ),
    );
    return () => user.kubectl('delete', 'validatingadmissionpolicybinding', name);
  }
  const message = expect.stringContaining('Not here.');

  test('a status gives way to one that says so, and keeps the ids that have run', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running({ replay: { id: 'jan', to: 'earliest' } });
    const lift = await demand(user, '!has(object.status.unknownFields)');
    worker.report = { unknownFields: ['coupon'] };
    expect(await user.reaches('ApplyFailed')).toMatchObject({ Ready: { status: 'Unknown', message } });
    await lift();
    expect(await user.reaches('Running')).toMatchObject({ unknownFields: ['coupon'], replayIds: ['jan'] });
  });

  test('the finalizer is named in the status', async () => {
    const user = await newTenant(cluster);
    await user.running();
    const lift = await demand(user, '!has(object.metadata.finalizers)');
    await user.change({ deletionPolicy: 'deleteOffsets' });
    expect((await user.reaches('ApplyFailed')).Ready).toMatchObject({ message });
    await lift();
    await user.reaches('Running');
  });

  test('where no status is taken, one Event says so', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    const lift = await demand(user, 'object.status == oldObject.status');
    const errors = () => operator.metric('sluice_operator_reconciles_total{result="error"}');
    const before = await errors();
    worker.report = { problems: [error('TableNotFound', 'Create it.')] };
    await expect.poll(errors).toBeGreaterThan(before + 2);
    const warnings = (await user.events()).filter(({ type }) => type === 'Warning');
    expect(warnings).toMatchObject([{ reason: 'ApplyFailed', message }]);
    await lift();
    await user.reaches('TableNotFound');
  });
});

describe('writes', () => {
  async function settled(user) {
    await expect.poll(user.events).toContainEqual(expect.objectContaining({ reason: 'Running' }));
    return (await user.writes()).length;
  }

  test('an idle sink causes none, and a new leader leaves its status alone', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running({ pod: { resources: { limits: { cpu: '0.5', memory: '1024Mi' } } } });
    const before = await settled(user);
    await moreReconciles(operator, user.touch);
    await expect.poll(() => worker.asked).toBeGreaterThan(worker.asked + 10);
    expect(await user.writes()).toHaveLength(before);

    const { resourceVersion } = (await user.sink()).metadata;
    await cluster.stopOperators();
    operator = await cluster.startOperator({ ...QUICK, SLUICE_COUNTER_INTERVAL: '1h' });
    await expect.poll(() => worker.asked).toBeGreaterThan(worker.asked + 10);
    expect((await user.sink()).metadata.resourceVersion).toBe(resourceVersion);
  });

  test('counters wait for their interval, and a problem does not', async () => {
    await cluster.stopOperators();
    operator = await cluster.startOperator({ ...QUICK, SLUICE_COUNTER_INTERVAL: '1h' });
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    const before = await settled(user);
    worker.report = { stored: 100, lag: 7 };
    await expect.poll(() => worker.asked).toBeGreaterThan(worker.asked + 2);
    await moreReconciles(operator, user.touch);
    expect(await user.writes()).toHaveLength(before);

    worker.report.problems = [error('TableNotFound', 'Create it.')];
    expect(await user.reaches('TableNotFound')).toMatchObject({ stored: 100, lag: 7 });
  });
});
