// The pipeline turns payloads into rows for every store with tables: it decodes, routes, reshapes, scans and formats.
import { isDeepStrictEqual } from 'node:util';
import type { Destination, Routed, Slice } from '../engine/destination.ts';
import type { Page } from '../iggy/page.ts';
import { asFault, type Fault } from '../runtime/fault.ts';
import type { Mounts } from '../runtime/mounts.ts';
import type { Order } from '../state/order.ts';
import type { ChangesSpec } from '../../crds/changes.ts';
import type { RowsSpec } from '../../crds/rows.ts';
import { type EarlierMessages, OrderWatch } from './changes/order-watch.ts';
import { type Decoder, decoderSource } from './decode/decoder.ts';
import { type Place, Router, type Routing } from './route/router.ts';
import { tablesOfTopics, type TopicTables } from './route/topic-tables.ts';
import type { TableStore } from './store.ts';
import { TableTarget } from './table/target.ts';

export interface PipelineOptions {
  readonly rows: RowsSpec;
  /** This is undefined for a topic pattern, whose topics come through `noteTopics`. */
  readonly topics: readonly string[] | undefined;
  readonly mounts: Mounts;
  /** Stores that have the same name count as one table. */
  readonly routing: Routing<Place<TableStore>>;
  /** This is set where messages are database changes. Their order is checked against earlier messages in Iggy. */
  readonly changes?: { readonly spec: ChangesSpec; readonly iggy: EarlierMessages } | undefined;
}

const MAX_LISTED_FIELDS = 50;

/** A store's destination extends this with what concerns its connections. */
export class Pipeline implements Pick<
  Destination,
  'open' | 'noteTopics' | 'route' | 'warnings' | 'findings'
> {
  private readonly decoder: () => Promise<Decoder>;
  private readonly routing: Routing<Place<TableTarget>>;
  private readonly router: Router<TableTarget>;
  private readonly order: OrderWatch | undefined;
  private readonly routedAt = new WeakMap<Page, number>();
  private topics: readonly string[] = [];
  private needed: TopicTables<TableTarget>;
  /** This has the tables and faults that `open` last found, and those that messages have reached since. */
  private reached: Set<TableTarget | Fault>;

  constructor({ rows, topics, mounts, routing, changes }: PipelineOptions) {
    this.order = changes && new OrderWatch(rows, changes.spec, changes.iggy);
    this.decoder = decoderSource(rows, mounts);
    const shared = { rows, routing, decoder: this.decoder, routedAt: this.routedAt, nextReadAt: 0 };
    const targets = new Map<string, TableTarget>();
    const targetOf = (store: TableStore): TableTarget => {
      if (!targets.has(store.name)) targets.set(store.name, new TableTarget(store, shared));
      return targets.get(store.name)!;
    };
    const placeOf = (place: Place<TableStore>): Place<TableTarget> =>
      typeof place === 'function' ? (topic) => targetOf(place(topic)) : targetOf(place);
    this.routing = {
      ...routing,
      fallback: routing.fallback && placeOf(routing.fallback),
      routes: new Map([...(routing.routes ?? [])].map(([value, place]) => [value, placeOf(place)])),
    };
    this.router = new Router(this.routing, rows, changes?.spec);
    this.needed = tablesOfTopics(this.routing, (this.topics = [...new Set(topics)]));
    this.reached = new Set([...this.needed.tables, ...this.needed.faults.values()]);
  }

  noteTopics(topics: readonly string[]): void {
    if (!isDeepStrictEqual(topics, this.topics))
      this.needed = tablesOfTopics(this.routing, (this.topics = topics));
  }

  async open(): Promise<readonly Fault[]> {
    const now = performance.now();
    const { tables, faults } = this.needed;
    this.reached = new Set([...tables, ...faults.values()]);
    const results = await Promise.allSettled([
      this.decoder(),
      ...[...tables].map(({ table }) => table.encoder(now)),
    ]);
    const failures = results.flatMap((result) =>
      result.status === 'rejected' ? asFault(result.reason) : [],
    );
    return [...new Set(faults.values()), ...failures];
  }

  async route(slice: Slice, isInOrder = false, known?: Order): Promise<Routed> {
    const { topic } = slice.page.source;
    // A redrive may bring messages of a topic that the sink no longer reads.
    const { faults } = this.topics.includes(topic)
      ? this.needed
      : tablesOfTopics(this.routing, [...this.topics, topic]);
    const fault = faults.get(topic);
    if (fault) {
      this.reached.add(fault);
      throw fault;
    }
    const order = this.order && (await this.order.follow(slice.page, await this.decoder(), isInOrder, known));
    this.routedAt.set(slice.page, performance.now());
    const routed = await this.router.route(slice, this.decoder);
    for (const target of routed.groups.keys()) this.reached.add(target);
    return { ...routed, order };
  }

  warnings(): Fault[] {
    return [...this.reached].flatMap(
      (each) => (each instanceof TableTarget && each.table.refusal?.fault) || [],
    );
  }

  findings(): ReturnType<Destination['findings']> {
    const targets = [...this.reached].filter((each) => each instanceof TableTarget);
    const isUnrouted = [...this.needed.faults.values()].some((fault) => this.reached.has(fault));
    const validities = targets.map(({ table }) => table.schemaValid);
    const fields = new Set(targets.flatMap(({ table }) => [...table.unknownFields]));
    const collected = new Map<string, number>();
    for (const [path, count] of targets.flatMap(({ table }) => [...table.collectedFields]))
      collected.set(path, (collected.get(path) ?? 0) + count);
    const mostCollected = [...collected].sort((a, b) => b[1] - a[1]).slice(0, MAX_LISTED_FIELDS);
    return {
      ...(collected.size > 0 && { collectedFields: Object.fromEntries(mostCollected) }),
      schemaValid: isUnrouted || validities.includes(false) ? false : validities.includes(null) ? null : true,
      unknownFields: [...fields].slice(0, MAX_LISTED_FIELDS),
    };
  }
}
