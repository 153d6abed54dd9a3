// This module describes the declared schema to the row pipeline.
import { z } from 'zod';
import type { ResourceOf } from '../../../../crds/resources.ts';
import type { S3Spec } from '../../../../crds/s3.ts';
import { type Column, column, typeOf } from '../../../google/table.ts';
import { Field, type FieldSpec } from '../../../rows/cells/field.ts';
import type { Layout, TableFile } from '../../../rows/store.ts';
import { fieldSpec, KINDS, typeProblems } from '../../../rows/table/column-types.ts';
import { folderSeconds } from '../layout.ts';
import { findField, type PeriodBatch, PeriodFormat } from './format.ts';

const NAME = 'spec.s3.schema';

/** A file says what scale its decimals have, so they are stored as declared. */
function asDeclared(field: FieldSpec): FieldSpec {
  const { decimal, children } = field;
  if (children) return { ...field, children: children.map(asDeclared) };
  return decimal ? { ...field, decimal: { ...decimal, storedScale: decimal.scale } } : field;
}

function defaultProblems({ name, defaultValueExpression, fields = [] }: Column, parent = ''): string[] {
  const own = `Column ${parent}${name} has a defaultValueExpression, which only a database can work out. Remove it, or give a constant in rows.columns.`;
  return [
    ...(defaultValueExpression ? [own] : []),
    ...fields.flatMap((field) => defaultProblems(field, `${parent}${name}.`)),
  ];
}

function timeProblem(
  children: readonly FieldSpec[],
  { timeColumn, pathTemplate }: S3Spec,
): string | undefined {
  if (timeColumn === undefined) return undefined;
  const kind = findField(new Field({ name: '', kind: 'struct', children }), timeColumn)?.field.kind;
  if (kind !== 'timestamp' && kind !== 'datetime' && kind !== 'date')
    return `s3.timeColumn names ${timeColumn}, and the schema has no single TIMESTAMP, DATETIME or DATE of that name. Correct one of them.`;
  return kind === 'date' && pathTemplate.includes('{hour}')
    ? `Column ${timeColumn} is a DATE, which has no hour. Take {hour} out of s3.pathTemplate.`
    : undefined;
}

function addColumn(field: object, parent = ''): string {
  const place = parent === '' ? `${NAME}.fields` : `the fields of ${JSON.stringify(parent)} in ${NAME}`;
  return `Add ${JSON.stringify(field, ['name', 'type', 'mode', 'fields'])} to ${place}.`;
}

function layoutOf(fields: readonly Column[], s3: S3Spec): Layout<PeriodBatch> {
  const columns = fields.map((each) => ({
    ...asDeclared(fieldSpec(each)),
    type: typeOf(each),
    computed: false,
    problems: [...typeProblems([each], [], { extendedTypes: true }), ...defaultProblems(each)],
  }));
  return {
    name: NAME,
    columns,
    problems: [timeProblem(columns, s3)].filter((problem) => problem !== undefined),
    types: Object.fromEntries([...KINDS].map(([type, kind]) => [kind, [type]])),
    remedy: ({ parent, name, type, column: suggested }) =>
      addColumn({ type: type === 'string' ? 'STRING' : 'JSON', ...suggested, name }, parent),
    addColumn: (name, type) => addColumn({ name, type }),
    format: (root) => new PeriodFormat(root, s3.timeColumn, folderSeconds(s3)),
  };
}

export function declaredLayout(s3: S3Spec): Layout<PeriodBatch> {
  return layoutOf(z.array(column).parse(s3.schema!.fields), s3);
}

export const tableFile = {
  origin: `a list of fields, like that of ${NAME}`,
  declared: ({ s3 }) => s3.schema,
  parser: (document, { s3 }) =>
    (Array.isArray(document)
      ? z.array(column)
      : z.object({ fields: z.array(column) }).transform(({ fields }) => fields)
    ).transform((fields) => layoutOf(fields, s3)),
} satisfies TableFile<ResourceOf<'S3Sink'>['spec']>;
