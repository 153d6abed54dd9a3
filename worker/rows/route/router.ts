// A Router chooses a message's table. What a message says is only ever looked up among the routes of the spec.
import { isDeepStrictEqual } from 'node:util';
import { isPath, parsePath } from '../../../crds/json-path.ts';
import type { RejectedMessage, Slice } from '../../engine/destination.ts';
import type { ChangesSpec } from '../../../crds/changes.ts';
import type { RowsSpec } from '../../../crds/rows.ts';
import { headerTextFinder } from '../../iggy/header-json.ts';
import type { Rejection } from '../../state/rejection.ts';
import { type Decoder, PageLoader } from '../decode/decoder.ts';
import { memory } from '../cells/memory.ts';
import { isRefusal, rejectionOf } from '../cells/refusal.ts';
import { Events } from '../changes/events.ts';
import { recognise } from '../decode/recognise.ts';
import { documentsOf } from '../reshape/documents.ts';
import { Reshaper, reshapes } from '../reshape/reshaper.ts';
import { routeField } from './route-field.ts';

export interface RoutingKey {
  readonly by?: 'topic' | 'header' | 'field' | undefined;
  readonly key?: string | undefined;
}

export interface Routing<Target> extends RoutingKey {
  readonly routes?: ReadonlyMap<string, Target> | undefined;
  /** The messages that match no route go here. Without `by`, all do. */
  readonly fallback: Target | undefined;
  /** The sink has another use for the table of this name. */
  readonly reserved?: string | undefined;
}

/** A place is one table, or gives a table for each topic. */
export type Place<Table> = Table | ((topic: string) => Table);

export function tableAt<Table>(place: Place<Table>, topic: string): Table {
  return typeof place === 'function' ? (place as (topic: string) => Table)(topic) : place;
}

/** Returns the key of a row that chooses its table, and so needs no column. */
export function routingKeyOf({ by, key }: RoutingKey, { root = '$' }: RowsSpec): string | undefined {
  if (by !== 'field') return undefined;
  const steps = isPath(key!) ? parsePath(key!) : [key];
  const last = steps.pop();
  return typeof last === 'string' && isDeepStrictEqual(steps, parsePath(root)) ? last : undefined;
}

export class Router<Target> {
  private readonly routing: Routing<Place<Target>>;
  private readonly rows: RowsSpec;
  private readonly events: Events | undefined;
  private readonly filter: Events | Reshaper | undefined;
  private readonly field: ReturnType<typeof routeField>;

  constructor(routing: Routing<Place<Target>>, rows: RowsSpec, changes?: ChangesSpec) {
    this.routing = routing;
    this.rows = rows;
    this.field = routeField(routing.key ?? '');
    this.events = changes && new Events(rows, changes);
    this.filter = this.events ?? (reshapes(rows) ? new Reshaper(rows) : undefined);
  }

  /** The slice's topic must have a table. */
  async route(
    { page, indexes }: Slice,
    decoder: () => Promise<Decoder>,
  ): Promise<{ groups: Map<Target, Int32Array>; rejected: RejectedMessage[] }> {
    const { by = 'topic', key = '' } = this.routing;
    const rejected: RejectedMessage[] = [];
    const { topic } = page.source;
    const targets = new Map<Place<Target>, Target>();
    const targetOf = (value: string | undefined): Target | undefined => {
      const place =
        (value === undefined ? undefined : this.routing.routes?.get(value)) ?? this.routing.fallback;
      if (typeof place !== 'function') return place;
      return targets.get(place) ?? targets.set(place, tableAt(place, topic)).get(place);
    };
    if (by === 'topic') return { groups: new Map([[targetOf(topic)!, indexes]]), rejected };
    const loader = new PageLoader(page, await decoder());
    const header = by === 'header' ? headerTextFinder(key) : undefined;
    const groups = new Map<Target, number[]>();
    for (const index of indexes) {
      if (loader.shouldYield) await loader.yieldTurn();
      const value = header ? header(page, index) : this.fieldValue(loader, index);
      const target = typeof value === 'object' ? undefined : targetOf(value);
      // A tombstone names no table, and must not wait for that of all other messages.
      const mayNeedNone = !target || (this.events !== undefined && !value);
      if (mayNeedNone && this.isSkipped(loader, index)) continue;
      if (!target) rejected.push({ index, ...(typeof value === 'object' ? value : this.noRoute(value)) });
      else if (!groups.get(target)?.push(index)) groups.set(target, [index]);
    }
    return {
      groups: new Map([...groups].map(([target, group]) => [target, new Int32Array(group)])),
      rejected,
    };
  }

  /** Returns the text that chooses the message's table, or undefined if the message has none. */
  private fieldValue(loader: PageLoader, index: number): string | undefined | Rejection {
    const { rows, events } = this;
    const end = loader.load(index, 0);
    if (typeof end !== 'number') return recognise(end, rows, loader.payload(index));
    try {
      return this.field(events ? events.of(0, end) : documentsOf(rows, 0, end));
    } catch (error) {
      return recognise(rejectionOf(error, 0, end), rows, memory.bytes.subarray(0, end));
    }
  }

  /** A message that rows.where skips, or that changes no row, needs no route. */
  private isSkipped(loader: PageLoader, index: number): boolean {
    const end = this.filter && loader.load(index, 0);
    try {
      return typeof end === 'number' && !this.filter!.selects(0, end);
    } catch (error) {
      if (isRefusal(error)) return false;
      throw error;
    }
  }

  private noRoute(value: string | undefined): Rejection {
    const source = `${this.routing.by} ${JSON.stringify(this.routing.key)}`;
    return {
      cause: 'noRoute',
      column: null,
      reason:
        value === undefined
          ? `The message has no ${source} to choose a table by`
          : `The message's ${source} matches no route`,
      remedy: 'add a route to spec.bigquery.routing, or set spec.bigquery.table for all other messages',
    };
  }
}
