// An OrderWatch follows each partition for the two ways in which a later change could get a lower sequence number and
// so be ignored by BigQuery: Iggy's clock steps back, or Debezium's position does. Checkpoints keep its state.
import type { ChangesSpec } from '../../../crds/changes.ts';
import type { RowsSpec } from '../../../crds/rows.ts';
import type { IggyClient } from '../../iggy/client.ts';
import type { Page } from '../../iggy/page.ts';
import { Fault } from '../../runtime/fault.ts';
import { NO_ORDER, type Order } from '../../state/order.ts';
import { isRefusal } from '../cells/refusal.ts';
import { type Decoder, PageLoader } from '../decode/decoder.ts';
import { COMMIT_PARTS, originOf, positionReader, readOrigin } from './debezium-position.ts';
import { Events } from './events.ts';

/** Where the messages before a page have not been followed, this much of them is read first. */
const LOOK_BACK = { count: 100, maxBytes: 4 * 1024 * 1024 };
const MAX_SOURCES = 100;
const LONGEST_SOURCE_NAME = 300;
const MAX_CLOCK_STEPS = 100;

export type EarlierMessages = Pick<IggyClient, 'poll' | 'markAt'>;

const clockSteps = new WeakMap<Page, Order['steps']>();

function arrival(steps: Order['steps'], offset: number, time: number): number {
  let latest = time;
  for (const step of steps)
    if (step.offset <= offset && step.from <= time) latest = Math.max(latest, step.floor);
  return latest;
}

/** Returns when Iggy took the message. After the clock steps back, this time stands still until it has caught up. */
export function arrivalOf(page: Page, index: number): number {
  const steps = clockSteps.get(page);
  return steps ? arrival(steps, page.offset(index), page.timestamp(index)) : page.timestamp(index);
}

function wentBack(time: number): Fault {
  return new Fault(
    'PositionWentBack',
    `A newer change from Debezium has a lower position than an older one, as after a failover, a restore or a new snapshot. BigQuery would ignore it, so it waits. Add ${new Date(time).toJSON()} to spec.bigquery.changes.positionResets.`,
  );
}

function compareCommits(a: readonly number[], b: readonly number[]): number {
  for (let at = 0; at < COMMIT_PARTS; at++) if (a[at] !== b[at]) return a[at]! - b[at]!;
  return 0;
}

export class OrderWatch {
  private readonly iggy: EarlierMessages;
  private readonly events: Events;
  private readonly positionOf: ReturnType<typeof positionReader> | undefined;

  constructor(rows: RowsSpec, changes: ChangesSpec, iggy: EarlierMessages) {
    this.iggy = iggy;
    this.events = new Events(rows, changes);
    const usesLog = changes.format === 'debezium' && changes.sequenceFrom === undefined;
    this.positionOf = usesLog ? positionReader(changes) : undefined;
  }

  /**
   * Call it before any of the page is encoded. Gives what is known of the partition after the page, and leaves `known`
   * as it is. Rejects with a Fault if the page must wait.
   */
  async follow(page: Page, decode: Decoder, isInOrder: boolean, known = NO_ORDER): Promise<Order> {
    const order = structuredClone(known);
    if (isInOrder && page.offset(0) > order.offset + 1) await this.lookBack(order, page, decode);
    const backAt = isInOrder ? await this.read(order, page, decode) : undefined;
    if (backAt !== undefined) throw wentBack(backAt);
    if (order.steps.length > 0) clockSteps.set(page, order.steps);
    return order;
  }

  private async lookBack(order: Order, later: Page, decode: Decoder): Promise<void> {
    const { iggy } = this;
    const end = later.offset(0);
    for (let offset = Math.max(order.offset + 1, end - LOOK_BACK.count); offset < end;) {
      const limit = { ...LOOK_BACK, count: end - offset };
      const { page } = await iggy.poll(later.source, { offset: BigInt(offset) }, limit);
      await this.read(order, page, decode, end);
      offset = page.length > 0 ? Math.max(offset, page.offset(page.length - 1)) + 1 : end;
      page.release();
    }
    // The clock may have stepped back before those messages. If an earlier one has a later time than the page, a
    // bisection finds the time that the clock had reached.
    let mark = await iggy.markAt(later.source, { timestamp: later.mark(0).timestamp + 1n });
    for (let low = Number(mark?.offset ?? end), high = end; low < high;) {
      const middle = Math.floor((low + high) / 2);
      mark = await iggy.markAt(later.source, { offset: BigInt(middle) });
      if (mark && mark.offset < high && mark.timestamp >= Math.max(order.time, later.timestamp(0) + 1))
        [low, order.time] = [middle + 1, Number(mark.timestamp)];
      else high = middle;
    }
  }

  /** Follows the messages before `end` that are new. Gives the time of the first change whose position went back. */
  private async read(order: Order, page: Page, decode: Decoder, end = Infinity): Promise<number | undefined> {
    const loader = new PageLoader(page, decode);
    let backAt: number | undefined;
    for (let index = 0; index < page.length && page.offset(index) < end; index++) {
      const offset = page.offset(index);
      if (offset <= order.offset) continue;
      const from = page.timestamp(index);
      const time = arrival(order.steps, offset, from);
      if (time < order.time)
        order.steps = [...order.steps.slice(1 - MAX_CLOCK_STEPS), { offset, from, floor: order.time }];
      else order.time = time;
      order.offset = offset;
      const found = this.positionOf && this.positionWentBack(order, loader, index);
      backAt ??= found;
      if (loader.shouldYield) await loader.yieldTurn();
    }
    return backAt;
  }

  /**
   * Gives the time of a change that is the newest of its log, yet has a lower position than an earlier one. An event
   * that Debezium repeats has its old time, and so passes.
   */
  private positionWentBack({ sources }: Order, loader: PageLoader, index: number): number | undefined {
    const end = loader.load(index, 0);
    try {
      for (const event of typeof end === 'number' ? this.events.of(0, end) : []) {
        const parts = readOrigin(event);
        const origin = originOf(parts);
        if (!origin) continue;
        const { name, time } = origin;
        const { values } = this.positionOf!(parts);
        const known = sources.find((each) => each.name === name);
        if (known) {
          const rise = compareCommits(values, known.commit);
          if (rise < 0 && time > known.time) return time;
          if (rise > 0) known.commit = values.slice(0, COMMIT_PARTS);
          known.time = Math.max(time, known.time);
        } else if (sources.length < MAX_SOURCES && name.length <= LONGEST_SOURCE_NAME)
          sources.push({ name, commit: values.slice(0, COMMIT_PARTS), time });
      }
    } catch (error) {
      // The encoder rejects the message.
      if (!isRefusal(error)) throw error;
    }
    return undefined;
  }
}
