// Prints the CPU time that polling costs this process and a server on this Linux machine, for each transport.
// Usage: node test/iggy/poll-cost.ts HTTP_URL BINARY_URL SERVER_PID
import { readdirSync, readFileSync } from 'node:fs';
import { connectIggy } from '../../worker/iggy/open.ts';
import { realServer } from './servers.ts';
import { ALL, optionsFor, outgoing, ROOT } from './support.ts';

const SENDS = 100;
const ROUNDS = 9;
const REPLY_BYTES = 2_000_000;

const [httpUrl, binaryUrl, pid] = process.argv.slice(2);

function microseconds() {
  const { user, system } = process.cpuUsage();
  const threads = readdirSync(`/proc/${pid}/task`);
  const onCpu = threads.map(
    (id) => parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, 'utf8')) / 1000,
  );
  return { client: user + system, server: onCpu.reduce((sum, time) => sum + time) };
}

async function costPerMessage(client, source, bytes) {
  const limit = { ...ALL, count: Math.floor(REPLY_BYTES / (bytes * (4 / 3) + 260)) };
  const before = microseconds();
  let count = 0;
  while (count < SENDS * ALL.count) {
    const { page } = await client.poll(source, { offset: BigInt(count) }, limit);
    count += page.length;
    page.release();
  }
  const after = microseconds();
  return { client: (after.client - before.client) / count, server: (after.server - before.server) / count };
}

function median(costs, side) {
  return costs
    .map((cost) => cost[side])
    .sort((a, b) => a - b)
    [costs.length >> 1].toFixed(1);
}

const server = await realServer(httpUrl, ROOT);
const clients = [httpUrl, binaryUrl].map((url) => connectIggy(optionsFor(url)));
try {
  for (const bytes of [350, 1200]) {
    const source = { stream: server.stream, topic: `of-${bytes}`, partition: 0 };
    await clients[1].createTopic(source, { partitions: 1 });
    const batch = outgoing(...Array(ALL.count).fill('x'.repeat(bytes)));
    for (let sent = 0; sent < SENDS; sent++) await clients[1].send(source, batch);
    const costs = [[], []];
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [index, client] of clients.entries())
        costs[index].push(await costPerMessage(client, source, bytes));
    }
    for (const [index, [, ...warm]] of costs.entries()) {
      console.log(
        `${bytes} B over ${['HTTP', 'binary'][index]}: client ${median(warm, 'client')} µs, server ${median(warm, 'server')} µs a message`,
      );
    }
  }
} finally {
  for (const client of clients) client.close();
  await server.close();
}
