// This module finds the tables that some topics need, and the topics that can have none.
import { Fault } from '../../runtime/fault.ts';
import { type Place, type Routing, tableAt } from './router.ts';

const NAMED_TOPICS = 10;

export interface TopicTables<Table> {
  readonly tables: ReadonlySet<Table>;
  /** Each topic that has no table maps to the reason. No message of such a topic may be stored. */
  readonly faults: ReadonlyMap<string, Fault>;
}

function listed(topics: readonly string[]): string {
  return topics.slice(0, NAMED_TOPICS).join(', ') + (topics.length > NAMED_TOPICS ? ', …' : '');
}

export function tablesOfTopics<Table extends { readonly name: string }>(
  { by, routes = new Map(), fallback, reserved }: Routing<Place<Table>>,
  topics: readonly string[],
): TopicTables<Table> {
  const faults = new Map<string, Fault>();
  const refuse = (some: readonly string[], message: string): void => {
    const fault = new Fault('SchemaInvalid', message);
    for (const topic of some) faults.set(topic, fault);
  };
  const reaches = (topic: string, place: Place<Table> | undefined): boolean =>
    by !== 'topic' || (routes.get(topic) ?? fallback) === place;
  const lost = by === 'topic' ? topics.filter((topic) => reaches(topic, undefined)) : [];
  refuse(
    lost,
    `No table is given for topic ${listed(lost)}. Add a route to spec.bigquery.routing, or set spec.bigquery.table.`,
  );

  const tables = new Set<Table>();
  for (const place of new Set<Place<Table>>([...(fallback ? [fallback] : []), ...routes.values()])) {
    if (typeof place !== 'function') {
      tables.add(place);
      continue;
    }
    const sharing = new Map<Table, string[]>();
    for (const topic of topics.filter((each) => reaches(each, place))) {
      const table = tableAt(place, topic);
      sharing.set(table, [...(sharing.get(table) ?? []), topic]);
    }
    for (const [table, some] of sharing) {
      if (some.length === 1 && table.name !== reserved) tables.add(table);
      else {
        const sharers = some.length === 1 ? `Topic ${some[0]} and rejected.table` : `Topics ${listed(some)}`;
        refuse(
          some,
          `${sharers} would share the table ${table.name}, so their messages wait. Give one another table in spec.bigquery.routing, or rename it.`,
        );
      }
    }
  }
  return { tables, faults };
}
