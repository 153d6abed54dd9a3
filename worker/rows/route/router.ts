// Chooses a message's table. What a message says is only ever looked up among the routes of the spec.
import { isDeepStrictEqual } from 'node:util';
import { isPath, parsePath } from '../../../crds/json-path.ts';
import type { RejectedMessage, Slice } from '../../engine/destination.ts';
import type { ChangesSpec } from '../../../crds/changes.ts';
import type { RowsSpec } from '../../../crds/rows.ts';
import { headerTextFinder } from '../../iggy/header-json.ts';
import type { Page } from '../../iggy/page.ts';
import type { Rejection } from '../../state/rejection.ts';
import { type Decoder, PageLoader } from '../decode/decoder.ts';
import { memory } from '../cells/memory.ts';
import { isRefusal, Malformed, Refusal, tooLarge } from '../cells/refusal.ts';
import { Events } from '../changes/events.ts';
import { recognise } from '../decode/recognise.ts';
import { documentsOf } from '../reshape/documents.ts';
import { Reshaper, reshapes } from '../reshape/reshaper.ts';
import { PathField } from './path-field.ts';
import { TopLevelField } from './top-level-field.ts';

export interface Chooser {
  readonly by?: 'topic' | 'header' | 'field' | undefined;
  readonly key?: string | undefined;
}

export interface Routing<Target> extends Chooser {
  readonly routes?: ReadonlyMap<string, Target> | undefined;
  /** The messages that match no route go here. Without `by`, all do. */
  readonly fallback: Target | undefined;
  /** The name of a table that the sink has another use for. */
  readonly reserved?: string | undefined;
}

/** One table, or a table for each topic. */
export type Place<Table> = Table | ((topic: string) => Table);

export function tableAt<Table>(place: Place<Table>, topic: string): Table {
  return typeof place === 'function' ? (place as (topic: string) => Table)(topic) : place;
}

/** Gives the text that chooses a message's table, or undefined if the message has none. */
type RouteValue = (index: number) => string | undefined | Rejection;

const MIXED_ROUTES: Rejection = {
  cause: 'noRoute',
  column: null,
  reason:
    'The documents of the message differ in the field that chooses the table, and a message goes to one table',
};

/** Returns the key of a row that chooses its table, and so needs no column. */
export function routingKeyOf({ by, key }: Chooser, { root = '$' }: RowsSpec): string | undefined {
  if (by !== 'field') return undefined;
  const steps = isPath(key!) ? parsePath(key!) : [key];
  const last = steps.pop();
  return typeof last === 'string' && isDeepStrictEqual(steps, parsePath(root)) ? last : undefined;
}

function headerValue(key: string, page: Page): RouteValue {
  const find = headerTextFinder(key);
  return (index) => find(page, index);
}

function fieldValue(key: string, loader: PageLoader, rows: RowsSpec, events: Events | undefined): RouteValue {
  const field = isPath(key) ? new PathField(key) : new TopLevelField(key);
  const valueOf = (end: number): ReturnType<RouteValue> => {
    let [chosen, count]: [string | undefined, number] = [undefined, 0];
    for (const document of events ? events.of(0, end) : documentsOf(rows, 0, end)) {
      const value = field.read(document);
      if (typeof value === 'object') return value;
      if (count++ > 0 && value !== chosen) return MIXED_ROUTES;
      chosen = value;
    }
    return chosen;
  };
  return (index) => {
    const end = loader.load(index, 0);
    if (typeof end !== 'number') return recognise(end, rows, loader.payload(index));
    let value: ReturnType<RouteValue>;
    try {
      value = valueOf(end);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (error instanceof Refusal) value = error.rejection;
      else value = error instanceof Malformed ? error.rejection(0, end) : tooLarge(error.reason);
    }
    return typeof value === 'object' ? recognise(value, rows, memory.bytes.subarray(0, end)) : value;
  };
}

export class Router<Target> {
  private readonly routing: Routing<Place<Target>>;
  private readonly rows: RowsSpec;
  private readonly events: Events | undefined;
  private readonly filter: Events | Reshaper | undefined;

  constructor(routing: Routing<Place<Target>>, rows: RowsSpec, changes?: ChangesSpec) {
    this.routing = routing;
    this.rows = rows;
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
    const valueOf =
      by === 'header' ? headerValue(key, page) : fieldValue(key, loader, this.rows, this.events);
    const groups = new Map<Target, number[]>();
    for (const index of indexes) {
      if (loader.shouldYield) await loader.yieldTurn();
      const value = valueOf(index);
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
    const chooser = `${this.routing.by} ${JSON.stringify(this.routing.key)}`;
    return {
      cause: 'noRoute',
      column: null,
      reason:
        value === undefined
          ? `The message has no ${chooser} to choose a table by`
          : `The message's ${chooser} matches no route`,
      remedy: 'add a route to spec.bigquery.routing, or set spec.bigquery.table for all other messages',
    };
  }
}
