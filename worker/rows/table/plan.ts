// This module checks a table against a sink's settings, and says which of its columns are written.
import { isAssigned, type RowsSpec } from '../../../crds/rows.ts';
import { Fault } from '../../runtime/fault.ts';
import { Field, foldCase, type Kind } from '../cells/field.ts';
import { rowsOfTable } from '../evolve/columns.ts';
import { METADATA_KINDS, metadataNames } from '../scan/metadata.ts';
import type { Column, Layout } from '../store.ts';
import { applySettings } from './settings.ts';

export class SchemaError extends Fault {
  /** Each problem is a sentence that names its column and the fix. */
  readonly problems: readonly string[];

  constructor(table: string, problems: readonly string[]) {
    super('SchemaInvalid', `Sluice cannot write to ${table}. ${problems.join(' ')}`);
    this.problems = problems;
  }
}

/** A role is a column that the sink fills with something other than a key's value. */
interface Role {
  readonly name: string;
  /** The column may have these kinds, of which the first is the usual one. */
  readonly kinds: readonly Kind[];
  /** This setting asks for the column. */
  readonly purpose: string;
  readonly optional: boolean;
}

function roles(rows: RowsSpec, { changes }: Layout): Role[] {
  const { mode, payloadColumn, extraColumn, metadata, includeHeaders } = rows;
  const found: Role[] = metadataNames(rows).map((name) => ({
    name,
    kinds: METADATA_KINDS[name],
    purpose: name === 'iggy_headers' && includeHeaders ? 'rows.includeHeaders' : `rows.metadata: ${metadata}`,
    optional: metadata === 'auto' || name === 'iggy_headers' || name === 'iggy_row',
  }));
  if (mode === 'raw') {
    const kinds = ['json', 'text', 'bytes'] as const;
    found.push({ name: payloadColumn, kinds, purpose: 'rows.payloadColumn', optional: false });
  } else if (extraColumn !== undefined) {
    found.push({ name: extraColumn, kinds: ['json'], purpose: 'rows.extraColumn', optional: false });
  }
  if (changes?.deletes === 'mark') {
    const purpose = 'bigquery.changes.deletes: mark';
    found.push({ name: changes.deletedColumn, kinds: ['bool'], purpose, optional: false });
  }
  return found;
}

function roleProblem(role: Role, column: Column | undefined, layout: Layout): string | undefined {
  const { name, kinds, purpose, optional } = role;
  const types = kinds.flatMap((kind) => layout.types[kind] ?? []);
  const fix = 'Change that setting, or use a table whose column fits.';
  if (optional && (!column || column.computed)) return undefined;
  if (!column)
    return `Column ${name} is missing, and ${purpose} needs it. Add it: ${layout.addColumn(name, types[0]!)}`;
  if (column.computed) return `Column ${column.name} is computed, but ${purpose} needs to fill it. ${fix}`;
  if (types.includes(column.type)) return undefined;
  return `Column ${column.name} has the type ${column.type}, but ${purpose} needs ${types.join(' or ')}. ${fix}`;
}

function rawModeProblem({ name, required, hasDefault, kind }: Column): string[] {
  if (!required || hasDefault || kind === 'list') return [];
  return [
    `Column ${name} is REQUIRED and has no default, and raw mode does not fill it. Give it a default, or make it NULLABLE.`,
  ];
}

/**
 * Returns the record that holds a row, or throws a SchemaError that names all that is wrong. One of several routed
 * tables, or one that evolves, need not have every column that the settings name.
 */
export function planRecord(layout: Layout, settings: RowsSpec, isRouted: boolean): Field {
  const evolves = layout.evolution !== undefined;
  const rows = rowsOfTable(settings, evolves);
  const roleProblems: string[] = [];
  const byName = new Map(layout.columns.toReversed().map((column) => [foldCase(column.name), column]));
  const filled = new Set<Column>();
  for (const role of roles(rows, layout)) {
    const column = byName.get(foldCase(role.name));
    const problem =
      column && filled.has(column)
        ? `Column ${column.name} holds metadata, so ${role.purpose} must name another.`
        : roleProblem(role, column, layout);
    if (problem !== undefined) roleProblems.push(problem);
    if (column) filled.add(column);
  }

  const isMapped = rows.mode === 'mapped';
  const writable = layout.columns.filter(({ computed }) => !computed);
  const assigned = (rows.columns ?? []).filter(isAssigned).map(({ name }) => foldCase(name.split('.')[0]!));
  const isFilled = (column: Column): boolean =>
    isMapped || filled.has(column) || assigned.includes(foldCase(column.name));
  const written = writable.filter((column) => isFilled(column) || column.isAlwaysSent);
  const writtenNames = new Set(written.map(({ name }) => foldCase(name)));
  const duplicates = layout.columns.filter(
    (column) => writtenNames.has(foldCase(column.name)) && byName.get(foldCase(column.name)) !== column,
  );
  const children = written.map((column) => (filled.has(column) ? { ...column, hasDefault: false } : column));
  const root = new Field({ name: '', kind: 'struct', children });
  const problems = [
    ...layout.problems,
    ...duplicates.map(({ name }) => `Column ${name} has the name of another, letter case aside. Rename one.`),
    ...written.flatMap((column) => column.problems),
    ...roleProblems,
    ...writable.filter((column) => !isFilled(column)).flatMap(rawModeProblem),
    ...applySettings(
      root,
      rows,
      [...filled].flatMap(({ name }) => root.child(name) ?? []),
      isRouted || evolves,
    ),
  ];
  if (problems.length > 0) throw new SchemaError(layout.name, problems);
  return root;
}
