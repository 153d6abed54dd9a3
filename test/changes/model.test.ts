// The promise: once every message has been stored, the table equals its source. Requests go to the stand-in in any
// order and any number of times, from workers that come and go, while clocks step back and offsets begin again.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { googleEnvironment } from '../../worker/google/endpoints.ts';
import { Page } from '../../worker/iggy/page.ts';
import { systemClock } from '../../worker/runtime/clock.ts';
import { BigQueryDestination } from '../../worker/sinks/bigquery/destination.ts';
import { seeded } from '../chaos/random.ts';
import { message } from '../rows/encode.ts';
import { bigQueryTarget, FIELDS } from '../support/targets/bigquery.ts';
import { FORMATS, keyed, sinkSpec, SourceTable, START } from './support.ts';

const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (process.env.MODEL_SEEDS ?? '1-3').split('-').map(Number);
const SEEDS = Array.from({ length: LAST_SEED - FIRST_SEED + 1 }, (_, at) => FIRST_SEED + at);
const KEYS = 25;
const SENDS = 40;

let target;
beforeAll(async () => void (target = await bigQueryTarget()));
afterAll(() => target.close());

function startWorker(table, changes, partitions) {
  const poll = async ({ partition }, { offset }, { count }) => ({
    page: Page.of(partitions[partition].slice(Number(offset), Number(offset) + count)),
  });
  const markAt = async ({ partition }, { offset, timestamp }) =>
    partitions[partition].find((each) => each.offset >= offset || each.timestamp >= timestamp);
  return new BigQueryDestination({
    spec: sinkSpec({ ...target.spec.bigquery, table, changes }),
    mounts: async () => new Map([['key.json', Buffer.from(target.secrets.google['key.json'])]]),
    environment: googleEnvironment.parse(target.env),
    allowance: { clock: systemClock },
    iggy: { poll, markAt },
  });
}

/** `orders` has what each partition's checkpoint would. */
async function requestsFor(worker, orders, messages, isRedriven = false) {
  const slice = { page: Page.of(messages), indexes: Int32Array.from(messages.keys()) };
  const { partition } = slice.page.source;
  const { groups, order } = await worker.route(slice, !isRedriven, orders[partition]);
  orders[partition] = order;
  const [table] = groups.keys();
  const { taken, rejected, requests } = (await table.encoder()).encode([slice], Infinity);
  expect([taken, rejected]).toEqual([messages.length, []]);
  return requests;
}

test.each(Object.keys(FORMATS).flatMap((name) => SEEDS.map((seed) => [name, seed])))(
  '%s, seed %i',
  async (name, seed) => {
    const format = FORMATS[name];
    const random = seeded(seed, name);
    const chance = (oneIn) => random.below(oneIn) === 0;
    const table = `${name}_${seed}`;
    await target.bigquery.createTable(`acme.shop.${table}`, FIELDS, keyed('id'));
    const source = new SourceTable(format, random, KEYS);
    // Where arrival is the only order, nothing relates two partitions whose clock has stepped back.
    const partitions = Array.from({ length: format.ordersByArrival && seed % 2 === 1 ? 1 : 3 }, () => []);
    const clockMayStep = !format.ordersByArrival || partitions.length === 1;
    const workers = [startWorker(table, format.changes, partitions)];
    const [sent, unsent] = [[], []];
    let orders = [];
    let [now, latest] = [START * 1000, 0];
    const deliver = async (request) => expect(await request.send(() => [])).toEqual({ kind: 'stored' });

    for (let send = 0; send < SENDS; send++) {
      if (chance(8)) source.time -= random.below(5000);
      if (chance(20)) {
        for (const log of partitions) log.length = 0;
        orders = [];
        // An upgrade takes longer than the clock steps back.
        now = latest + 1_000_000;
      } else if (clockMayStep && chance(8)) now -= random.below(4000);
      latest = Math.max(latest, (now += 1000));
      const partition = random.below(partitions.length);
      const log = partitions[partition];
      const messages = Array.from({ length: 1 + random.below(3) }, () => source.change())
        .flat()
        .map((payload, at) =>
          message(payload, {
            source: { stream: 'shop', topic: 'orders', partition },
            offset: BigInt(log.length + at),
            timestamp: BigInt(now),
          }),
        );
      log.push(...messages);
      sent.push(messages);
      if (chance(5)) workers.push(startWorker(table, format.changes, partitions));
      unsent.push(...(await requestsFor(workers.at(-1), orders, messages)));
      const again = random.pick(sent);
      const isRedriven = chance(2) || !partitions.flat().includes(again[0]);
      if (chance(3)) unsent.push(...(await requestsFor(workers.at(-1), orders, again, isRedriven)));
      if (chance(3) && unsent.length > 0) await deliver(random.pick(unsent));
    }
    while (unsent.length > 0) await deliver(unsent.splice(random.below(unsent.length), 1)[0]);
    for (const worker of workers) worker.close();
    expect(await target.bigquery.query(`SELECT * FROM shop.${table} ORDER BY id`)).toEqual(source.rows);
  },
);
