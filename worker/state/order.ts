// What a sink of database changes keeps in a partition's checkpoint, so that every worker orders the changes alike.
import { z } from 'zod';

export const storedOrder = z.object({
  version: z.literal(1),
  /** The offset of the last message that was followed, or -1. */
  offset: z.int(),
  /** The latest server time so far, in microseconds. */
  time: z.int(),
  /** From `offset` on, Iggy's times began again at `from`, having reached `floor`. */
  steps: z.array(z.object({ offset: z.int(), from: z.int(), floor: z.int() })),
  /** For each log that Debezium reads, the highest position of a commit, and the latest time of a change in milliseconds. */
  sources: z.array(z.object({ name: z.string(), commit: z.array(z.int()), time: z.int() })),
});

export type Order = z.output<typeof storedOrder>;

export const NO_ORDER: Order = { version: 1, offset: -1, time: 0, steps: [], sources: [] };

/** The offsets from this one on mean new messages. Their times must pass all earlier ones, since offsets break ties. */
export function rewound(order: Order, offset: number): Order {
  return { ...order, offset: Math.min(order.offset, offset - 1), time: order.time + 1 };
}

/**
 * A replay from the offset `next` follows the partition anew, and gives each message the time that it had before. One
 * that only skips messages keeps the highest positions, since it will not meet them again.
 */
export function replayed({ offset, steps, sources }: Order, next: number): Order {
  return { ...NO_ORDER, steps, sources: next > offset ? sources : [] };
}
