// This module checks only the form of a shape. The destination decides whether the shape is valid.
import { skipSpace, stringAt, syntaxError, typeAt, visitMembers } from '../scan/json.ts';
import { placeText, setSpan } from './field.ts';
import { memory, viewOf } from './memory.ts';

const { bytes } = memory;

export const NOT_A_SHAPE =
  'Expected WKT or a GeoJSON geometry, such as POINT(2.35 48.85). A Feature is not a geometry.';
const NOT_WKB = 'The hex digits are not the WKB of a shape in two dimensions.';
const OTHER_SRID =
  'The shape is not in SRID 4326, longitude and latitude. Convert it first, as with ST_Transform.';

const WKT =
  /^\s*(?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)\s*(?:(?:ZM?|M)\s*)?(?:EMPTY|\([^]*\))\s*$/i;
const GEOMETRY = /^(?:(?:Multi)?(?:Point|LineString|Polygon)|GeometryCollection)$/;
const SIMPLE_TYPES = ['POINT', 'LINESTRING', 'POLYGON'];
const WKB_TYPES = ['', ...SIMPLE_TYPES, ...SIMPLE_TYPES.map((type) => `MULTI${type}`), 'GEOMETRYCOLLECTION'];
const HAS_SRID = 0x2000_0000;
const WGS_84 = 4326;
const MAX_COLLECTION_DEPTH = 32;

export function storeGeography(cell: number, start: number, end: number): string | undefined {
  setSpan(cell, start, end);
  const first = skipSpace(start);
  if (typeAt(first) === 'object') return isGeoJson(first, end) ? undefined : NOT_A_SHAPE;
  const text = bytes.toString('latin1', start, end);
  if (WKT.test(text)) return undefined;
  const [prefix, srid] = /^\s*SRID=(\d+);\s*/i.exec(text) ?? [];
  if (prefix === undefined) return storeWkb(cell, text);
  setSpan(cell, start + prefix.length, end);
  if (Number(srid) !== WGS_84) return OTHER_SRID;
  return WKT.test(text.slice(prefix.length)) ? undefined : NOT_A_SHAPE;
}

function isGeoJson(start: number, end: number): boolean {
  if (syntaxError(start, end)) return false;
  let type = '';
  let hasParts = false;
  visitMembers(start, (key, value) => {
    const name = stringAt(key);
    if (name === 'type' && typeAt(value) === 'string') type = stringAt(value);
    hasParts ||= (name === 'coordinates' || name === 'geometries') && typeAt(value) === 'array';
  });
  return hasParts && GEOMETRY.test(type);
}

function storeWkb(cell: number, text: string): string | undefined {
  const digits = /^(?:\\x)?(0[01][\da-f]{16,})$/i.exec(text)?.[1];
  if (digits === undefined || digits.length % 2 === 1) return NOT_A_SHAPE;
  try {
    const { wkt, srid } = readWkb(viewOf(Buffer.from(digits, 'hex')));
    const { start, end } = placeText(wkt);
    setSpan(cell, start, end);
    return srid === WGS_84 ? undefined : OTHER_SRID;
  } catch (error) {
    if (error instanceof RangeError) return NOT_WKB;
    throw error;
  }
}

/** Turns WKB, or PostGIS's form of it with an SRID, into WKT. Whatever is wrong throws a RangeError. */
function readWkb(data: DataView): { wkt: string; srid: number } {
  let at = 0;
  let srid = WGS_84;
  let isLittleEndian = true;
  const count = (): number => data.getUint32((at += 4) - 4, isLittleEndian);

  function position(mayBeEmpty = false): string {
    const pair = [0, 8].map((offset) => data.getFloat64(at + offset, isLittleEndian));
    at += 16;
    if (!pair.every(Number.isFinite) && !(mayBeEmpty && pair.every(Number.isNaN))) throw new RangeError();
    return pair.join(' ');
  }

  function list(item: () => string): string {
    const items: string[] = [];
    for (let left = count(); left > 0; left--) items.push(item());
    return items.length > 0 ? `(${items.join(', ')})` : 'EMPTY';
  }

  function body(type: number, depth: number): string {
    if (type === 1) return `(${position(true)})`.replace('(NaN NaN)', 'EMPTY');
    if (type === 2) return list(position);
    return list(() => (type === 3 ? list(position) : shape(depth + 1, type === 7 ? undefined : type - 3)));
  }

  /** A part of a MULTI shape has the type `expected`, and is written without its name. */
  function shape(depth: number, expected?: number): string {
    isLittleEndian = data.getUint8(at++) === 1;
    const code = count();
    const type = code & ~HAS_SRID;
    if (!WKB_TYPES[type] || type !== (expected ?? type) || depth > MAX_COLLECTION_DEPTH)
      throw new RangeError();
    const given = code & HAS_SRID ? count() : WGS_84;
    if (given !== WGS_84) srid = given;
    const text = body(type, depth);
    return expected ? text : `${WKB_TYPES[type]}${text === 'EMPTY' ? ' ' : ''}${text}`;
  }

  const wkt = shape(0);
  if (at < data.byteLength) throw new RangeError();
  return { wkt, srid };
}
