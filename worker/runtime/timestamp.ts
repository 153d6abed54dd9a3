const MICROS = 1_000_000n;

/** Formats microseconds since the epoch as RFC 3339 in UTC, with six decimals. */
export function formatMicros(time: bigint | string): string {
  const micros = BigInt(time);
  const fraction = ((micros % MICROS) + MICROS) % MICROS;
  const whole = new Date(Number((micros - fraction) / 1000n)).toISOString();
  return `${whole.slice(0, -'000Z'.length)}${String(fraction).padStart(6, '0')}Z`;
}
