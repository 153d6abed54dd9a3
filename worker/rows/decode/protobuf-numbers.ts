// This module finds the number behind an enum's name or a duration's text, for a column that wants a number.
import protobuf from 'protobufjs';
import type { NumberOf } from '../scan/strings.ts';
import { keyOf } from './protobuf-plan.ts';

const DURATION = '.google.protobuf.Duration';

function numberIn({ resolvedType: type }: protobuf.Field, text: string): ReturnType<NumberOf> {
  if (type instanceof protobuf.Enum)
    return Object.hasOwn(type.values, text) ? { kind: 'enum', digits: String(type.values[text]) } : undefined;
  const isDuration = type?.fullName === DURATION && /^-?\d+(?:\.\d+)?s$/.test(text);
  return isDuration ? { kind: 'seconds', digits: text.slice(0, -1) } : undefined;
}

/** A field is known here only by its key, so a text has a number only if all fields of that name agree on it. */
export function numbersOf(root: protobuf.Type): NumberOf {
  const byKey = new Map<string, protobuf.Field[]>();
  const types = new Set([root]);
  for (const type of types) {
    for (const field of type.fieldsArray) {
      if (field.resolvedType instanceof protobuf.Type) types.add(field.resolvedType);
      // A map's values are read under the key of the record that holds them.
      const key = field.map ? 'value' : keyOf(field);
      byKey.set(key, [...(byKey.get(key) ?? []), field]);
    }
  }
  return (key, text) => {
    const fields = byKey.get(key) ?? [];
    const numbers = fields.flatMap((field) => numberIn(field, text) ?? []);
    const isCertain = numbers.every(({ digits }) => digits === numbers[0]!.digits);
    return isCertain ? numbers[0] : undefined;
  };
}
