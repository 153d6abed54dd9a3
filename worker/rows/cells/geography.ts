// Shapes. Only their form is judged here: whether a shape is a valid one is for the destination to say.
import { skipSpace, stringAt, syntaxError, typeAt, visitMembers } from '../scan/json.ts';
import { placeText, setSpan } from './field.ts';
import { memory } from './memory.ts';

const { bytes } = memory;

export const NOT_A_SHAPE =
  'Expected WKT or a GeoJSON geometry, such as POINT(2.35 48.85). A Feature is not a geometry.';
const NOT_WKB = 'The hex digits are not the WKB of a shape in two dimensions.';
const OTHER_SRID =
  'The shape is not in SRID 4326, longitude and latitude. Convert it first, as with ST_Transform.';

const WKT =
  /^\s*(?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)\s*(?:(?:ZM?|M)\s*)?(?:EMPTY|\([^]*\))\s*$/i;
const GEOMETRY = /^(?:(?:Multi)?(?:Point|LineString|Polygon)|GeometryCollection)$/;
const WKB_TYPES = [
  '',
  'POINT',
  'LINESTRING',
  'POLYGON',
  'MULTIPOINT',
  'MULTILINESTRING',
  'MULTIPOLYGON',
  'GEOMETRYCOLLECTION',
];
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
  const reader = new WkbReader(Buffer.from(digits, 'hex'));
  try {
    const { start, end } = placeText(reader.read());
    setSpan(cell, start, end);
    return reader.srid === WGS_84 ? undefined : OTHER_SRID;
  } catch (error) {
    if (error instanceof RangeError) return NOT_WKB;
    throw error;
  }
}

/** Turns WKB, or PostGIS's form of it with an SRID, into WKT. Whatever is wrong throws a RangeError. */
class WkbReader {
  srid = WGS_84;
  private readonly data: DataView;
  private at = 0;
  private isLittleEndian = true;

  constructor({ buffer, byteOffset, length }: Buffer) {
    this.data = new DataView(buffer, byteOffset, length);
  }

  read(): string {
    const text = this.shape(0);
    if (this.at < this.data.byteLength) throw new RangeError();
    return text;
  }

  /** A part of a MULTI shape has the type `expected`, and is written without its name. */
  private shape(depth: number, expected?: number): string {
    this.isLittleEndian = this.data.getUint8(this.at++) === 1;
    const code = this.count();
    const type = code & ~HAS_SRID;
    if (!WKB_TYPES[type] || type !== (expected ?? type) || depth > MAX_COLLECTION_DEPTH)
      throw new RangeError();
    const srid = code & HAS_SRID ? this.count() : WGS_84;
    if (srid !== WGS_84) this.srid = srid;
    const body = this.body(type, depth);
    return expected ? body : `${WKB_TYPES[type]}${body === 'EMPTY' ? ' ' : ''}${body}`;
  }

  private body(type: number, depth: number): string {
    const line = (): string => this.list(() => this.position());
    if (type === 1) {
      const position = this.position(true);
      return position === 'NaN NaN' ? 'EMPTY' : `(${position})`;
    }
    if (type === 2) return line();
    return this.list(type === 3 ? line : () => this.shape(depth + 1, type === 7 ? undefined : type - 3));
  }

  private list(item: () => string): string {
    const items: string[] = [];
    for (let left = this.count(); left > 0; left--) items.push(item());
    return items.length > 0 ? `(${items.join(', ')})` : 'EMPTY';
  }

  private position(mayBeEmpty = false): string {
    const pair = [0, 8].map((offset) => this.data.getFloat64(this.at + offset, this.isLittleEndian));
    this.at += 16;
    if (!pair.every(Number.isFinite) && !(mayBeEmpty && pair.every(Number.isNaN))) throw new RangeError();
    return pair.join(' ');
  }

  private count(): number {
    return this.data.getUint32((this.at += 4) - 4, this.isLittleEndian);
  }
}
