// This module tests one entry of rows.where.
import type { RowsSpec } from '../../../crds/rows.ts';
import type { Span } from '../cells/field.ts';
import { hasBytes } from '../cells/memory.ts';
import { isContainer, skipPlain, textOf, typeAt } from '../scan/json.ts';

/** Up to this many values are compared as bytes, which needs no string. */
const FEW_VALUES = 8;
/** A double holds a number of this length exactly. */
const SHORT_NUMBER = 15;

type ConditionSpec = NonNullable<RowsSpec['where']>[number];

/** A string counts as its text and another scalar as its source text, except that 1.0 is also 1. */
function isOneOf(values: readonly string[]): (value: Span) => boolean {
  const texts = new Set(values);
  const few = values.length <= FEW_VALUES ? values.map((value) => Buffer.from(value)) : undefined;
  return (value) => {
    const { start, end } = value;
    const type = typeAt(start);
    if (type === 'string' && few && skipPlain(start + 1) === end - 1)
      return few.some((text) => hasBytes(start + 1, end - 1, text));
    if (isContainer(start)) return false;
    const text = textOf(value);
    return (
      texts.has(text) || (type === 'number' && text.length <= SHORT_NUMBER && texts.has(String(Number(text))))
    );
  };
}

/** Gives a test of the values that the condition's path has found. */
export function conditionOf({ operator, values }: ConditionSpec): (found: readonly Span[]) => boolean {
  const isNegated = operator === 'NotIn' || operator === 'DoesNotExist';
  const matches = values ? isOneOf(values.map(String)) : () => true;
  return (found) => found.some(matches) !== isNegated;
}
