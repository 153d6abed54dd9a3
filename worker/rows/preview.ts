// What a store with tables supplies to `sluice plan`: it reads a table, and changes nothing.
import type { Fault } from '../runtime/fault.ts';
import type { Place, Routing } from './route/router.ts';
import type { Layout } from './store.ts';

export interface Preview {
  /** The table as the worker would leave it before its first message. */
  readonly layout: Layout;
  readonly isNew: boolean;
  /** The columns that the worker would create or add. */
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  /** The other things that the worker would set, each in a few words. */
  readonly settings: readonly string[];
  /** There is a fault for each permission that is missing. */
  readonly faults: readonly Fault[];
  /** The permissions that only a write could test. */
  readonly unchecked: readonly string[];
}

export interface PreviewedTable {
  readonly name: string;
  /** Rejects with a Fault. */
  preview(): Promise<Preview>;
}

export interface Previews {
  readonly routing: Routing<Place<PreviewedTable>>;
  /** Tables that the sink writes, and no message is routed to. */
  readonly others?: readonly PreviewedTable[];
  close(): void;
}
