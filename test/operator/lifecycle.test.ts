// What stops and starts workers: a change, a rescale, a suspension, a replay and a deletion.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DEPLOYMENT, JOB, POD, SERVICE_ACCOUNT } from '../../operator/kube/objects.ts';
import { containerStatus } from './fake-worker.ts';
import { IGGY, install, type Installation, type Operator, SINK } from './installation.ts';
import { moreReconciles, newTenant } from './tenant.ts';

const QUICK = { SLUICE_POLL_INTERVAL: '100ms' };
const argsOf = (pod): string => pod.spec.containers[0].args.join(' ');

let cluster: Installation;
let operator: Operator;
beforeAll(async () => {
  cluster = await install({ controllers: true });
  operator = await cluster.startOperator(QUICK);
});
afterAll(() => cluster?.stop());

const eventOf = async (user, reason) => (await user.events()).find((event) => event.reason === reason);

describe('old workers end before new ones begin', () => {
  test('in a rollout', async () => {
    const user = await newTenant(cluster);
    const [old] = await user.running();
    await user.change({ batch: { maxRows: 5 } });
    await user.pods(0);
    await moreReconciles(operator, user.touch);
    expect(await user.list(POD)).toHaveLength(1);
    expect((await user.reaches('Starting')).Ready.message).toContain(old.pod.metadata.name);
    await user.end(old.pod);
    const [pod] = await user.pods();
    expect(JSON.parse(pod.metadata.annotations['sluice.dev/manifest']).spec.batch.maxRows).toBe(5);
  });

  test('in a rescale, where every shard stops first', async () => {
    const user = await newTenant(cluster);
    const [first, second] = await user.running({ replicas: 2 });
    const scale = JSON.parse(await user.kubectl('get', 'bqsink/orders', '--subresource=scale', '-ojson'));
    expect(scale.status.replicas).toBe(2);
    expect(await user.list(POD, scale.status.selector)).toHaveLength(2);

    await user.kubectl('scale', 'bigquerysink/orders', '--replicas=3');
    await user.reaches('Stopping');
    await user.end(first.pod);
    await moreReconciles(operator, user.touch);
    expect(await user.list(DEPLOYMENT)).toEqual([]);
    await user.end(second.pod);
    const shards = (await user.pods(3)).map((pod) => /--shard (\S+)/.exec(argsOf(pod))[1]);
    expect(shards).toEqual(['0/3', '1/3', '2/3']);
  });

  test('in a rescale that is taken back while they drain', async () => {
    const user = await newTenant(cluster);
    const [old] = await user.running();
    await user.change({ replicas: 2 });
    await user.pods(0);
    await user.change({ replicas: 1 });
    await user.reaches('Stopping');
    expect(await user.list(DEPLOYMENT)).toEqual([]);
    await user.end(old.pod);
    await user.reaches('Starting');
  });
});

describe('at rest', () => {
  test('a suspended sink has a current status, whatever the health of its worker', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    worker.misbehave = () => {};
    await user.change({ suspend: true });
    await user.pods(0);
    await user.end(worker.pod, 137);
    expect(await user.reaches('Suspended')).toMatchObject({
      Ready: { status: 'True' },
      Suspended: { status: 'True' },
      workers: '0/0',
    });
    await user.change({ replicas: 2 });
    expect((await user.reaches('Suspended')).observedGeneration).toBe(3);

    await user.change({ suspend: false });
    expect(await user.reaches('Starting')).not.toHaveProperty('Suspended');
    await user.pods(2);
  });

  test('a sink can be scaled to zero', async () => {
    const user = await newTenant(cluster);
    await user.create();
    await user.pods();
    await user.kubectl('scale', 'bigquerysink/orders', '--replicas=0');
    expect(await user.reaches('ScaledToZero')).toMatchObject({ replicas: 0 });
    expect(await user.list(DEPLOYMENT)).toEqual([]);
  });
});

describe('a replay', () => {
  test('is done once, with the workers stopped, across a change of leader', async () => {
    const user = await newTenant(cluster);
    const topic = '--all $(HOME)';
    const [worker] = await user.running({ iggy: { ...IGGY, topics: [topic] } });
    const replay = { id: 'monday', to: '18446744073709551615', topic, partition: 0 };
    await user.change({ replay });
    await user.reaches('Stopping');
    expect(await user.list(JOB)).toEqual([]);

    await user.end(worker.pod);
    const pod = await user.jobPod();
    expect(pod.spec.containers[0].args.slice(0, 5)).toEqual([
      'offsets',
      'set',
      '--to=18446744073709551615',
      '--topic=--all $$(HOME)',
      '--partition=0',
    ]);
    await user.reaches('Replaying');
    expect(await user.list(DEPLOYMENT)).toEqual([]);

    await cluster.stopOperators();
    await user.end(pod);
    operator = await cluster.startOperator(QUICK);
    expect((await user.reaches('Starting')).replay).toMatchObject({ ...replay, outcome: 'Done' });
    await user.jobs(0);
    await user.change({ replicas: 2 });
    await user.pods(2);
    const made = (await user.writes()).filter((w) => w.verb === 'create' && w.objectRef.resource === 'jobs');
    expect(made).toHaveLength(1);
    expect(await eventOf(user, 'Replayed')).toBeDefined();
  });

  test('that fails says why, also during the next attempt, and can be withdrawn', async () => {
    const user = await newTenant(cluster);
    await user.create({ suspend: true });
    await user.reaches('Suspended');
    await user.change({ suspend: false, replay: { id: '1', to: 'earliest' } });
    const lastState = { terminated: { exitCode: 1, message: 'a log line\nIggy refused the password.\n' } };
    await user.setStatus(await user.jobPod(), containerStatus({ state: { running: {} }, lastState }));
    expect((await user.reaches('ReplayFailed')).Ready.message).toContain('Iggy refused the password.');
    expect(await user.list(DEPLOYMENT)).toEqual([]);

    await user.change({ replay: null });
    expect(await user.reaches('Starting')).not.toHaveProperty('replay');
    await user.jobs(0);
  });

  test('that a restored manifest still holds is not done again', async () => {
    const user = await newTenant(cluster);
    await user.create({ replay: { id: 'last year', to: 'earliest' } });
    expect((await user.reaches('Starting')).replay.outcome).toBe('Skipped');
    await user.change({ replicas: 2 });
    await user.pods(2);
    expect(await user.list(JOB)).toEqual([]);
    expect(await eventOf(user, 'ReplaySkipped')).toMatchObject({ type: 'Warning' });
  });
});

describe('each replay id runs once', () => {
  const jobsMade = async (user) =>
    (await user.writes()).filter(({ verb, objectRef }) => verb === 'create' && objectRef.resource === 'jobs');

  async function suspended() {
    const user = await newTenant(cluster);
    await user.create({ suspend: true });
    await user.reaches('Suspended');
    return user;
  }

  test('when Git goes back to an earlier one', async () => {
    const user = await suspended();
    for (const id of ['jan', 'feb']) {
      await user.change({ replay: { id, to: 'earliest' } });
      await user.end(await user.jobPod());
      expect((await user.reaches('Suspended')).replay.id).toBe(id);
      await user.jobs(0);
    }
    await user.change({ replay: { id: 'jan', to: 'earliest' } });
    expect((await user.reaches('Suspended')).replayIds).toEqual(['jan', 'feb']);
    expect(await jobsMade(user)).toHaveLength(2);
  });

  test('however many came since, because one past the limit is refused', async () => {
    const user = await suspended();
    const replayIds = Array.from({ length: 999 }, (_, id) => `${id}`);
    const patch = JSON.stringify({ status: { replayIds } });
    await user.kubectl('patch', 'bigquerysink/orders', '--subresource=status', '--type=merge', '-p', patch);
    await user.change({ replay: { id: 'last', to: 'earliest' } });
    await user.end(await user.jobPod());
    expect((await user.reaches('Suspended')).replayIds).toEqual([...replayIds, 'last']);

    await expect(user.change({ replay: { id: 'another' } })).rejects.toThrow('has had 1000 replays');
    await user.change({ replay: { id: '0' } });
    expect((await user.reaches('Suspended')).replay.id).toBe('last');
    expect(await jobsMade(user)).toHaveLength(1);
    await user.change({ replay: { id: 'another', dryRun: true } });
  });

  test('when a restored sink is changed before the operator sees it', async () => {
    const user = await newTenant(cluster);
    await cluster.stopOperators();
    await user.create({ replay: { id: 'last year', to: 'earliest' } });
    await user.change({ replicas: 2 });
    operator = await cluster.startOperator(QUICK);
    expect((await user.reaches('Starting')).replay.outcome).toBe('Skipped');
    expect(await jobsMade(user)).toEqual([]);
  });

  test('when a sidecar keeps its Job alive, and the way back is kept', async () => {
    const user = await suspended();
    await user.change({ replay: { id: '1', to: 'earliest' } });
    const result = { repeated: 9, skipped: 0, earlier: { orders: '0:4 1:5' } };
    const terminated = { exitCode: 0, message: JSON.stringify(result) };
    await user.setStatus(await user.jobPod(), containerStatus({ state: { terminated } }));
    await expect
      .poll(async () => (await user.sink()).status.replay)
      .toMatchObject({ outcome: 'Done', ...result });
    await user.jobs(0);
    await user.change({ replay: { id: '2', to: 'previous' } });
    await expect.poll(async () => argsOf(await user.jobPod())).toContain('0:4 1:5');
  });

  test('but a dry run stops no worker, and does not use up the id', async () => {
    const user = await newTenant(cluster);
    const [worker] = await user.running();
    await user.change({ replay: { id: '1', to: 'latest', dryRun: true } });
    const [pod] = await user.pods(1, 'sluice.dev/job');
    expect(argsOf(pod)).toContain('--dry-run');
    await user.end(pod, 0, JSON.stringify({ repeated: 0, skipped: 12 }));
    await expect
      .poll(async () => (await user.reaches('Running')).replayDryRun)
      .toMatchObject({ skipped: 12 });
    expect((await user.pods())[0].metadata.uid).toBe(worker.pod.metadata.uid);
    await user.change({ replay: { dryRun: null } });
    await user.reaches('Stopping');
  });
});

test('a redrive is passed on by a Job, and restarts no worker', async () => {
  const user = await newTenant(cluster);
  const [worker] = await user.running();
  await user.change({ rejected: { redrive: 'coupons' } });
  const [pod] = await user.pods(1, 'sluice.dev/job');
  expect(argsOf(pod)).toMatch(/^dead-letters redrive --request=coupons /);
  await user.end(pod);
  worker.report = { redrive: { request: 'coupons', finished: true } };
  await user.jobs(0);
  expect((await user.pods())[0].metadata.uid).toBe(worker.pod.metadata.uid);
});

describe('a deletion', () => {
  const deleteOffsets = { deletionPolicy: 'deleteOffsets' };

  test('keeps the offsets, and says how to remove them', async () => {
    const user = await newTenant(cluster);
    await user.running();
    await user.remove();
    expect(await user.sink()).toBeUndefined();
    await expect
      .poll(() => eventOf(user, 'OffsetsKept'))
      .toMatchObject({ message: expect.stringContaining('sluice offsets delete') });
    await user.deployments(0);
    await expect.poll(() => user.get(SERVICE_ACCOUNT, 'bigquerysink-orders')).toBeUndefined();
  });

  test.each(['background', 'foreground'])(
    'in the %s deletes them on request, after the drain',
    async (mode) => {
      const user = await newTenant(cluster);
      const [worker] = await user.running(deleteOffsets);
      await user.kubectl('delete', 'bigquerysink/orders', `--cascade=${mode}`, '--wait=false');
      await user.reaches('Stopping');
      await user.pods(0);
      expect(await user.list(JOB)).toEqual([]);
      await user.end(worker.pod);
      const pod = await user.jobPod();
      expect(argsOf(pod)).toMatch(/^offsets delete -f /);
      await user.end(pod);
      await expect.poll(() => eventOf(user, 'OffsetsDeleted')).toBeDefined();
      await expect
        .poll(async () => (await user.sink())?.metadata.finalizers ?? [])
        .not.toContain('sluice.dev/delete-offsets');
      await user.jobs(0);
      expect(await eventOf(user, 'OffsetsKept')).toBeUndefined();
    },
  );

  test('ends when its Job has failed, and says why the offsets stay', async () => {
    const user = await newTenant(cluster);
    await user.create({ ...deleteOffsets, suspend: true });
    await user.reaches('Suspended');
    await user.remove();
    const pod = await user.jobPod();
    // Spares the test the Job controller's pauses between attempts.
    await user.merge(JOB, pod.metadata.labels['sluice.dev/job'], { spec: { backoffLimit: 0 } });
    await user.end(pod, 1, 'Iggy is down.');
    await expect.poll(() => user.sink()).toBeUndefined();
    expect(await eventOf(user, 'OffsetsKept')).toMatchObject({
      type: 'Warning',
      message: expect.stringContaining('Iggy is down.'),
    });
  });

  test('never takes the offsets that another sink uses', async () => {
    const user = await newTenant(cluster);
    const iggy = { ...IGGY, consumer: 'shared' };
    await user.create({ ...deleteOffsets, iggy, suspend: true });
    await user.create({ iggy }, 'successor');
    await user.reaches('Suspended');
    await user.reaches('Starting', 'successor');
    await user.remove();
    await expect.poll(() => user.sink()).toBeUndefined();
    expect((await eventOf(user, 'OffsetsKept')).message).toContain('successor');
    expect((await user.writes()).filter(({ objectRef }) => objectRef.resource === 'jobs')).toEqual([]);
  });

  test('of a namespace ends, although no Job can start there', async () => {
    const user = await newTenant(cluster);
    await user.create({ ...deleteOffsets, suspend: true });
    await user.reaches('Suspended');
    await user.kubectl('delete', 'namespace', user.namespace, '--wait=false');
    await user.remove();
    await expect.poll(() => user.sink()).toBeUndefined();
  });

  test('needs no operator by default, nor once the policy has been taken back', async () => {
    const user = await newTenant(cluster);
    await user.create({}, 'plain');
    await user.create(deleteOffsets);
    await user.reaches('Starting');
    await user.change({ deletionPolicy: 'keepOffsets' });
    await user.reaches('Starting');
    await user.pods(2);
    await cluster.stopOperators();
    await user.kubectl('delete', 'bigquerysinks', '--all');
    expect(await user.list(SINK)).toEqual([]);
    await user.deployments(0);
  });
});
