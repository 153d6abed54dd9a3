// Sensor readings, which are mostly doubles with all their digits.
import { columns, Random, type Workload } from './workloads.ts';

const FIELDS = columns({
  device: 'STRING',
  measured_at: 'TIMESTAMP',
  sequence: 'INT64',
  charging: 'BOOL',
  position: columns({ lat: 'FLOAT64', lon: 'FLOAT64' }),
  samples: ['FLOAT64'],
  labels: [columns({ key: 'STRING', value: 'STRING' })],
  error: 'STRING',
});

function reading(random: Random, sequence: number): object {
  const double = (): number => (random.below(2 ** 31) / 2_147_483_629 - 0.5) * 100;
  const frame = (): string => `\n\tat C:\\agent\\sensors\\${random.digits(8, 36)}.cs:${random.below(900)}`;
  return {
    device: `gerät-${random.digits(6, 16)}`,
    measured_at: new Date(Date.UTC(2026, 0) + random.below(2e10)).toISOString().replace('Z', '+02:00'),
    sequence,
    charging: random.pick([true, false, null]),
    position: random.below(4) > 0 ? { lat: double(), lon: double() } : undefined,
    samples: Array.from({ length: 4 + random.below(12) }, double),
    labels: ['site', 'firmware', 'model'].map((key) => ({ key, value: random.digits(7, 36) })),
    error: random.below(10) === 0 ? `Timeout${Array.from({ length: 12 }, frame).join('')}` : undefined,
  };
}

/** It is written as Python writes JSON: a space after each separator, and only ASCII. */
export function telemetry(): Workload {
  const random = new Random();
  const payloads = Array.from({ length: 5000 }, (_, sequence) =>
    Buffer.from(JSON.stringify(reading(random, sequence)).replaceAll(/":|,/g, '$& ').replace('ä', '\\u00e4')),
  );
  return { fields: FIELDS, payloads };
}
