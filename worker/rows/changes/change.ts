// Every format of change events is read into Changes. A Mirror tells the format's reader about the table.
import { parsePath } from '../../../crds/json-path.ts';
import type { ChangesSpec } from '../../../crds/changes.ts';
import { isAssigned, type RowsSpec } from '../../../crds/rows.ts';
import { type Field, foldCase, type Span } from '../cells/field.ts';
import { Refusal } from '../cells/refusal.ts';
import type { KnownType } from '../evolve/columns.ts';
import { isNull, sourceOf } from '../scan/json.ts';
import { fieldOf, sameColumnAs, spellingsOf } from '../scan/names.ts';
import type { Member } from './parts.ts';

export const CHANGE_TYPE = '_CHANGE_TYPE';
export const CHANGE_SEQUENCE = '_CHANGE_SEQUENCE_NUMBER';

const CACHED_NAMES = 10_000;
const LONGEST_NAME = 300;
const CONTROL = /\p{Cc}/gu;

/** These settings hold for one table, and `key` names its primary key. */
export interface MirrorSpec extends ChangesSpec {
  readonly key: string[];
}

/** An event is one document of a message, without Kafka Connect's envelope. A zero byte follows it. */
export interface Event extends Span {
  readonly schema?: Span | undefined;
}

/** A position in the source's log is compared by `values`, from the first. `widths` has the hex digits of each. */
export interface Position {
  readonly values: number[];
  readonly widths: readonly number[];
}

export interface Change {
  readonly row: readonly Member[];
  /** This is the object in the event that is the row, if any. `row` then need not list unchanged members. */
  readonly whole?: Span | undefined;
  readonly isDelete: boolean;
  readonly position?: Position | undefined;
  /** The rank orders changes that have the same position. */
  readonly rank?: number | undefined;
  readonly known?: KnownType | undefined;
}

/** Gives an event's changes in the order in which they apply. Throws a Refusal, a Malformed or a Full. */
export type ChangeFormat = (event: Event) => Change[];

export interface MemberUse {
  readonly field: Field | undefined;
  /** The member fills this column of the primary key. */
  readonly key: string | undefined;
  /** This is false if the member is dropped or ignored, so that its value need not be understood. */
  readonly isStored: boolean;
}

export function missingKey(column: string, isDelete: boolean): Refusal {
  const reason = isDelete
    ? 'The delete has no value for this column of the primary key, so it names no row. Make bigquery.changes.key the primary key of the source table, or in PostgreSQL set the table to REPLICA IDENTITY FULL. Delete this row by sending a delete that has its key.'
    : 'The column is part of the primary key, and the change gives it no value that it can hold.';
  return new Refusal('missingValue', column, reason);
}

/** The names come from a message, and people paste the statement into a console. */
export function replicaIdentityFull(...names: (string | undefined)[]): string {
  const quoted = names.flatMap((name) =>
    name ? `"${name.slice(0, 63).replaceAll('"', '""').replace(CONTROL, ' ')}"` : [],
  );
  return `ALTER TABLE ${quoted.join('.') || 'your_table'} REPLICA IDENTITY FULL`;
}

export function keyOnlyDelete(statement: string): Refusal {
  return new Refusal(
    'missingValue',
    null,
    'The delete holds only the key, so under deletes: mark it would empty the row that it is meant to keep. Have PostgreSQL send whole rows, or set bigquery.changes.trustNulls to true to store it as it is.',
    statement,
  );
}

export class Mirror {
  readonly settings: MirrorSpec;
  private readonly root: Field;
  private readonly rows: RowsSpec;
  private readonly drops: readonly ((key: string) => boolean)[];
  private readonly uses = new Map<string, MemberUse>();

  constructor(root: Field, rows: RowsSpec, settings: MirrorSpec) {
    this.settings = settings;
    this.root = root;
    this.rows = rows;
    this.drops = (rows.drop ?? [])
      .map(parsePath)
      .flatMap(([key, ...rest]) =>
        typeof key === 'string' && rest.length === 0 ? sameColumnAs(key, rows) : [],
      );
  }

  use(name: string): MemberUse {
    let use = this.uses.get(name);
    if (use) return use;
    use = this.findUse(name);
    if (this.uses.size < CACHED_NAMES && name.length <= LONGEST_NAME) this.uses.set(name, use);
    return use;
  }

  keyOf(row: readonly Member[]): Member[] {
    return row.filter(({ name }) => this.use(name).key !== undefined);
  }

  /** Returns the members that are sent for a delete of this row. */
  deleted(row: readonly Member[]): readonly Member[] {
    return this.settings.deletes === 'mark' ? row : this.keyOf(row);
  }

  /** If an update has changed the key, this returns the new row under the old key. */
  underOldKey(old: readonly Member[], row: readonly Member[]): Member[] | undefined {
    const oldKey = this.keyOf(old).filter(({ start }) => !isNull(start));
    const former = (member: Member): Member => oldKey.find(({ name }) => name === member.name) ?? member;
    const isChanged = (member: Member): boolean => sourceOf(former(member)) !== sourceOf(member);
    return oldKey.length > 0 && this.keyOf(row).some(isChanged) ? row.map(former) : undefined;
  }

  private findUse(name: string): MemberUse {
    const { root, rows, settings } = this;
    const assigned = (rows.columns ?? []).filter(isAssigned);
    const readers = assigned.filter(({ from }) => from !== undefined && parsePath(from)[0] === name);
    const whole = readers.find(({ from }) => parsePath(from!).length === 1);
    const own = fieldOf(root, name, rows);
    const field =
      own?.source === -1
        ? own
        : whole?.name.split('.').reduce<Field | undefined>((owner, part) => owner?.child(part), root);
    const isAssignedTo = (columns: typeof assigned, key: string): boolean =>
      columns.some((column) => foldCase(column.name) === foldCase(key));
    const spellings = own ? [foldCase(own.name)] : spellingsOf(name, rows);
    const key = settings.key.find((each) =>
      isAssignedTo(assigned, each) ? isAssignedTo(readers, each) : spellings.includes(foldCase(each)),
    );
    const isKept =
      !this.drops.some((takes) => takes(name)) && (own !== undefined || rows.unknownFields !== 'ignore');
    return { field, key, isStored: isKept || readers.length > 0 };
  }
}
