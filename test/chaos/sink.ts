// Real workers under random faults on both sides; then every message is accounted for from outside.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startIggy } from '../../sandbox/iggy/index.ts';
import { connectIggy } from '../../worker/iggy/open.ts';
import { toManifest } from '../support/processes.ts';
import { FIELDS, TABLE } from '../support/targets/bigquery.ts';
import { countEvents, EVENT_ROUTE, eventOf, harmEvolution, isEvent } from './events.ts';
import { startFaultyLink } from './faulty-link.ts';
import { Fleet } from './fleet.ts';
import { seeded } from './random.ts';
import { lastingTroubles, RETURNING, RETURNS } from './troubles.ts';
import { quickSpec } from './spec.ts';

const PARTITIONS = 6;
const UNFIT_EVERY = 1009;
const REFUSED_EVERY = 10_007;
const RETURN_EVERY = 5;
const COUNTER_LAG_MS = 1000;
const IDS_IN_A_QUERY = 500_000;
const PATIENCE_MS = 90_000;

/** The stand-in, or the server at IGGY_URL, in a stream that is made for the run. */
export async function openServer() {
  const { IGGY_URL, IGGY_USERNAME: username = 'iggy', IGGY_PASSWORD: password = 'iggy' } = process.env;
  const standIn = IGGY_URL ? undefined : await startIggy({ counterLagMs: COUNTER_LAG_MS });
  const url = IGGY_URL ?? standIn.url;
  const post = (path, body, headers) =>
    fetch(`${url}${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    });
  const { access_token } = await (await post('/users/login', { username, password })).json();
  const authorization = { authorization: `Bearer ${access_token.token}` };
  const stream = `chaos-${randomUUID()}`;
  await post('/streams', { name: stream }, authorization);
  const credentials = { username, password };
  const client = connectIggy({
    url,
    credentials: async () => credentials,
    connectTimeoutMs: 10_000,
    requestTimeoutMs: 60_000,
  });
  const close = async () => {
    client.close();
    await fetch(`${url}/streams/${stream}`, { method: 'DELETE', headers: authorization });
    await standIn?.close();
  };
  return { url, stream, client, credentials, close, standIn };
}

/** Read with no help from the worker's own reader. A letter that was written twice is one letter. */
async function deadLetterIds({ client, stream }, topic) {
  const ids = new Set();
  for (let offset = 0n; ;) {
    const messages = [
      ...(await client.poll({ stream, topic, partition: 0 }, { offset }, { count: 1000, maxBytes: Infinity }))
        .page,
    ];
    if (messages.length === 0) return ids;
    for (const { payload } of messages) ids.add(Number(JSON.parse(payload).id) - 1);
    offset = messages.at(-1).offset + 1n;
  }
}

/** Arms faults at random. Only those that strike are counted. */
export function createFaults(random, target, link) {
  const writeFaults = [];
  let struck = 0;
  target.onWrite = async () => {
    const fault = writeFaults.shift();
    if (fault) struck++;
    return fault === 'stall' ? sleep(400) : fault;
  };
  const outage = async (stop, start) => {
    struck++;
    await stop();
    await sleep(50 + random.below(200));
    await start();
  };
  return {
    count: () => struck + link.struck,
    async arm() {
      const roll = random.below(40);
      if (roll === 0) return outage(target.stop, target.start);
      if (roll === 1)
        return outage(
          () => ((link.isDown = true), link.cutAll()),
          () => (link.isDown = false),
        );
      if (roll < 22)
        return (
          writeFaults.length < 3 &&
          writeFaults.push(
            random.pick(['unavailable', 'overloaded', 'forbidden', 'lostAnswer', 'lostAnswer', 'stall']),
          )
        );
      return (
        link.pending.length < 3 &&
        link.pending.push({
          kind: random.pick(['cutRequest', 'loseReply', 'stall']),
          onWrite: random.below(3) > 0,
        })
      );
    },
    calm() {
      target.onWrite = undefined;
      link.pending.length = 0;
    },
  };
}

export function countRepeats(times, isWanted) {
  let lost = 0;
  let duplicates = 0;
  times.forEach((count, id) => {
    if (!isWanted(id, count)) lost++;
    duplicates += Math.max(0, count - 1);
  });
  return { lost, duplicates };
}

export async function chaosSink({
  kind,
  format,
  delivery,
  createTarget,
  seed,
  messages,
  kills,
  faults,
  evolves = false,
}) {
  const [server, target] = await Promise.all([openServer(), createTarget()]);
  const { client, stream } = server;
  const link = await startFaultyLink(server.url);
  const { bigquery } = target;
  const isUnfit = (id) => target.unfit !== undefined && id % UNFIT_EVERY === UNFIT_EVERY - 1;
  const isRefused = (id) => bigquery !== undefined && id % REFUSED_EVERY === REFUSED_EVERY - 1;
  await client.createTopic({ stream, topic: 'orders' }, { partitions: PARTITIONS });
  const spec = {
    ...quickSpec(link.url, stream),
    delivery,
    ...target.spec,
  };
  if (bigquery) {
    spec.bigquery.routing = { by: 'field', key: 'note', routes: [{ value: 'return', table: 'returns' }] };
    if (evolves) {
      spec.bigquery.routing.routes.push(EVENT_ROUTE);
      harmEvolution(bigquery, seeded(seed, 'patches'));
    }
    await bigquery.createTable(RETURNS, FIELDS);
    const refuseRow = (_table, { note }) => (note === 'refused' ? 'No' : undefined);
    Object.assign(bigquery.behaviour, { rowErrors: 'none', requestIds: true, refuseRow });
  }
  const resource = { apiVersion: 'sluice.dev/v1alpha1', kind, metadata: { name: 'chaos' }, spec };
  const fleet = new Fleet(toManifest(resource, { iggy: server.credentials, ...target.secrets }), target.env);
  const trouble = createFaults(seeded(seed, 'servers'), target, link);
  const partitions = Array.from({ length: PARTITIONS }, (_, partition) => partition);
  const ends = partitions.map(() => 0n);
  /** How often each message is stored. */
  const times = [];
  const lasting = lastingTroubles(server, link, target, countRows);
  const sendSize = Math.min(Math.max(messages / 2000, 1000), 5000);

  /** How much of the asked-for trouble there has been. Messages keep pace with it, so that it strikes them in flight. */
  const progress = () => Math.min(fleet.kills / kills, trouble.count() / faults);
  const goesOn = () => times.length < messages || progress() < 1;

  function payloadOf(id, partition) {
    if (isUnfit(id)) return target.unfit(id);
    if (evolves && isEvent(id) && !isRefused(id)) return JSON.stringify(eventOf(id));
    const isReturn = RETURNING.includes(partition) && id % RETURN_EVERY === 0;
    return JSON.stringify({
      id,
      at: target.timeOf?.(id),
      note: isRefused(id) ? 'refused' : isReturn ? 'return' : `order ${id}`,
    });
  }

  async function send(partition, count) {
    const batch = Array.from({ length: count }, () => times.push(0) - 1).map((id) => ({
      id: String(id + 1),
      payload: Buffer.from(payloadOf(id, partition)),
    }));
    await client.send({ stream, topic: 'orders', partition }, batch);
    ends[partition] += BigInt(batch.length);
  }

  async function countRows(table) {
    for (let from = 0; from < times.length; from += IDS_IN_A_QUERY) {
      const sql = `SELECT id FROM ${table} WHERE id >= ${from} AND id < ${from + IDS_IN_A_QUERY}`;
      for (const { id } of await bigquery.query(sql)) times[Number(id)]++;
    }
  }

  async function produce() {
    for (let turn = 0; goesOn(); turn++) {
      const isBehind = times.length < messages * Math.min(1, progress() + 0.04);
      await send(turn % PARTITIONS, isBehind ? sendSize : 5);
      await sleep(25);
    }
  }

  async function harmServers() {
    while (goesOn()) await Promise.all([trouble.arm(), sleep(150)]);
  }

  async function harmPartitions(random) {
    while (goesOn()) {
      const { begin, end } = random.pick(lasting.filter(({ isHarmless }) => isHarmless));
      await sleep(random.below(5000));
      begin();
      await sleep(random.below(3000));
      end();
    }
  }

  /** Waits until `look` gives nothing. It is a stall if it gives the same for long. */
  async function expectEnd(what, look) {
    let last;
    for (let movedAt = Date.now(); Date.now() - movedAt < PATIENCE_MS; await sleep(200)) {
      const left = (await look()).join();
      if (left === '') return;
      if (left !== last) [last, movedAt] = [left, Date.now()];
    }
    fleet.surprises.push(`${what}: ${last} ${JSON.stringify(await fleet.reports())}`);
  }

  async function lagsOf(some) {
    const lagOf = async (partition) => {
      const stored = (await client.getOffset('chaos', { stream, topic: 'orders', partition })) ?? -1n;
      return stored === ends[partition] - 1n ? [] : `${partition} lags by ${ends[partition] - 1n - stored}`;
    };
    return (await Promise.all(some.map(lagOf))).flat();
  }

  async function outlast({ name, holds, begin, end }) {
    await begin();
    for (const partition of partitions) await send(partition, 1000);
    await expectEnd(`The status does not name the partitions that are held by ${name}`, async () => {
      const held = (await fleet.reports()).flatMap((report) => report.held.map(({ partition }) => partition));
      return holds.filter((partition) => !held.includes(partition));
    });
    for (const partition of partitions) await send(partition, 1000);
    const healthy = partitions.filter((partition) => !holds.includes(partition));
    await expectEnd(`Healthy partitions stalled beside ${name}`, () => lagsOf(healthy));
    await end();
    await expectEnd(`The workers stalled after ${name}`, () => lagsOf(partitions));
  }

  try {
    await fleet.start(2);
    await Promise.all([
      produce(),
      fleet.harm(seeded(seed, 'workers'), goesOn),
      harmServers(),
      harmPartitions(seeded(seed, 'partitions')),
    ]);
    trouble.calm();
    // Fresh workers, since a frozen one may have stored an old offset as it woke.
    await fleet.rescale(2);
    // A worker blames a refused row only after its table has taken another.
    for (const partition of partitions) await send(partition, 5);
    await expectEnd('The workers stalled', () => lagsOf(partitions));
    for (const each of lasting) await outlast(each);
    await fleet.stop();

    if (bigquery) await countRows(TABLE).then(() => countRows(RETURNS));
    else for (const id of await target.ids()) times[id]++;
    if (evolves) await countEvents(bigquery, times);
    const letters = target.unfit ? await deadLetterIds(server, 'chaos.dead-letters') : new Set();
    const tally = countRepeats(times, (id, count) =>
      isUnfit(id) || isRefused(id) ? count === 0 && letters.has(id) : count > 0 && !letters.has(id),
    );
    for (const surprise of fleet.surprises) console.error(surprise);
    return {
      kind: evolves ? `${kind}+evolve` : format ? `${kind}+${format}` : kind,
      delivery,
      messages: times.length,
      faults: trouble.count(),
      kills: fleet.kills,
      ...tally,
      surprises: fleet.surprises.length,
    };
  } finally {
    await fleet.stop('kill');
    link.close();
    await Promise.all([server.close(), target.close()]);
  }
}
