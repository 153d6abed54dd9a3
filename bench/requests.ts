// A workload that the worker has not been tuned to, as a check on the others. Keep it so.
import { columns, Random, toPayload, type Workload } from './workloads.ts';

const FIELDS = columns({
  at: 'TIMESTAMP',
  trace_id: 'STRING',
  method: 'STRING',
  url: 'STRING',
  status: 'INT64',
  seconds: 'FLOAT64',
  cached: 'BOOL',
  client: columns({ address: 'STRING', agent: 'STRING', country: 'STRING' }),
  upstreams: ['STRING'],
  attributes: 'JSON',
});

function request(random: Random): object {
  const address = (): string => Array.from({ length: 4 }, () => random.below(256)).join('.');
  return {
    at: new Date(Date.UTC(2026, 0) + random.below(2e10)).toISOString().replace(/\..*/, '+00:00'),
    trace_id: random.digits(32, 16),
    method: random.pick(['GET', 'GET', 'POST', 'DELETE']),
    url: `https://shop.example/${random.digits(4 + random.below(30), 36)}?page=${random.below(50)}`,
    status: random.pick(['200', '200', '304', '404']),
    seconds: (random.below(3000) / 1000).toFixed(3),
    cached: random.pick([true, false]),
    client: {
      address: address(),
      agent: `Mozilla/5.0 (X11; Linux x86_64; rv:${random.below(150)}.0) Gecko/20100101 Firefox`,
      country: random.pick(['NO', 'BR', 'JP', undefined]),
    },
    upstreams: Array.from({ length: random.below(3) }, address),
    attributes: Object.fromEntries(
      Array.from({ length: random.below(5) }, (_, index) => [
        `${index}.${random.digits(5, 36)}`,
        random.below(1e6),
      ]),
    ),
  };
}

/** An access log, as proxies write one: whole seconds, numbers in strings and free keys. */
export function requests(): Workload {
  const random = new Random();
  return { fields: FIELDS, payloads: Array.from({ length: 5000 }, () => toPayload(request(random))) };
}
