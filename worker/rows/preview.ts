// A store with tables implements these types for `sluice plan`. A preview reads a table, and changes nothing.
import type { Fault } from '../runtime/fault.ts';
import type { Place, Routing } from './route/router.ts';
import type { Layout } from './store.ts';

export interface Preview {
  /** This is the table as the worker would leave it before its first message. */
  readonly layout: Layout;
  readonly isNew: boolean;
  /** The worker would create or add these columns. */
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  /** Each entry says in a few words what else the worker would set. */
  readonly settings: readonly string[];
  /** There is a fault for each permission that is missing. */
  readonly faults: readonly Fault[];
  /** Only a write could test these permissions. */
  readonly unchecked: readonly string[];
}

export interface PreviewedTable {
  readonly name: string;
  /** Rejects with a Fault. */
  preview(): Promise<Preview>;
}

export interface Previews {
  readonly routing: Routing<Place<PreviewedTable>>;
  /** The sink writes these tables too, though no message is routed to them. */
  readonly others?: readonly PreviewedTable[];
  close(): void;
}
