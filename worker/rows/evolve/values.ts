// This module works out what one JSON value says about the type of its column.
import type { RowsSpec } from '../../../crds/rows.ts';
import { ASCII } from '../../runtime/ascii.ts';
import type { DecimalType } from '../cells/field.ts';
import { memory, REGISTER } from '../cells/memory.ts';
import { fitsDecimal, skipNumber, storeInteger } from '../cells/numbers.ts';
import {
  isNonFinite,
  isNull,
  skipComma,
  skipKey,
  skipSpace,
  skipStringRest,
  stringAt,
  typeAt,
} from '../scan/json.ts';

const { view } = memory;

/** A scalar gets the narrowest of these types that holds it exactly. */
export type ScalarType =
  'INT64' | 'NUMERIC' | 'FLOAT64' | 'BOOL' | 'DATE' | 'DATETIME' | 'TIMESTAMP' | 'STRING';

const { CLOSE_ARRAY, CLOSE_OBJECT } = ASCII;
const NUMERIC: DecimalType = { precision: 38, scale: 9, storedScale: 9, bytes: 16, halfEven: false };
const TIME =
  /^(?!0000)(\d{4}-\d\d-\d\d)([T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?)?$/i;
const LONGEST_TIME = 64;
const LONGEST_NULL_VALUE = 1000;
const DEEPEST_EMPTY_VALUE = 20;

function textType(at: number, end: number): ScalarType {
  const [, date, time, zone] = (end - at < LONGEST_TIME && TIME.exec(stringAt(at))) || [];
  // Date rolls the 30th of February over into March.
  if (date === undefined || !new Date(date).toJSON()?.startsWith(date)) return 'STRING';
  return zone ? 'TIMESTAMP' : time ? 'DATETIME' : 'DATE';
}

/** The value must be a checked string, number or boolean. */
export function scalarType(at: number, end: number): ScalarType {
  const type = typeAt(at);
  if (type !== 'number') return type === 'string' ? textType(at, end) : 'BOOL';
  if (isNonFinite(at)) return 'FLOAT64';
  skipNumber(at);
  if (storeInteger(REGISTER) === undefined) return 'INT64';
  return fitsDecimal(NUMERIC) ? 'NUMERIC' : 'FLOAT64';
}

/** Skips null, one of rows.nullValues, [] or an object of only these. Returns -1 for others, or throws a Malformed. */
export function skipEmpty(at: number, rows: RowsSpec, depth = 0): number {
  if (isNull(at)) return at + 4;
  const type = typeAt(at);
  if (type === 'string' && rows.nullValues) {
    const end = skipStringRest(at + 1);
    return end - at < LONGEST_NULL_VALUE && rows.nullValues.includes(stringAt(at)) ? end : -1;
  }
  if (type !== 'array' && type !== 'object') return -1;
  at = skipSpace(at + 1);
  if (type === 'array') return view.getUint8(at) === CLOSE_ARRAY ? at + 1 : -1;
  if (view.getUint8(at) === CLOSE_OBJECT) return at + 1;
  for (; depth < DEEPEST_EMPTY_VALUE; at = skipComma(at)) {
    at = skipEmpty(skipSpace(skipKey(at)), rows, depth + 1);
    if (at < 0) break;
    if (view.getUint8((at = skipSpace(at))) === CLOSE_OBJECT) return at + 1;
  }
  return -1;
}
