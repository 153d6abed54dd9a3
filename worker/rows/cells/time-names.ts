// This module reads dates and zones that are spelled with names.
import { DAY } from './instants.ts';

const MONTH_FIRST = /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?),? (?<year>\d{4})(?:,(?= ))?/i;
const DAY_FIRST = /^(?<day>\d\d?)[ -](?<month>[a-z]{3,9})\.?,?[ -](?<year>\d{4})(?:,(?= ))?/i;
const RFC_2822_ZONE = /^(?:([+-])([01]\d|2[0-3])([0-5]\d)|([A-Z]{1,3}|z))(?:\s*\([^()]*\))*$/;
/** Names of three letters are refused: IST, CST and BST each mean several zones, and CET is used in summer too. */
const ZONE_NAME = /^[a-z][\w+/-]{3,40}$/i;
/** The cache of offsets holds this many days, for all zones together. */
const CACHED_DAYS = 20_000;

const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
const MONTHS = new Map(
  MONTH_NAMES.flatMap((name, index) =>
    [name, name.slice(0, 3)].map((spelling) => [spelling.toLowerCase(), index + 1] as const),
  ),
).set('sept', 9);
const threeLetters = (name: string): number => Buffer.from(name).readUIntLE(0, 3);
/** Each name is three letters read as a little-endian number. The weekdays begin with that of 1970-01-01. */
export const SHORT_MONTHS = MONTH_NAMES.map(threeLetters);
export const SHORT_WEEKDAYS = ['Thu', 'Fri', 'Sat', 'Sun', 'Mon', 'Tue', 'Wed'].map(threeLetters);
const UTC_NAMES = ['GMT', 'UT', 'Z', 'z'];
/** Eastern, Central, Mountain and Pacific are each an hour behind the one before. Summer time is an hour ahead. */
const US_ZONES = 'ECMP';

/** Reads the date with an English month name that the text begins with, and says how many characters it takes. */
export function namedDate(
  text: string,
): { year: number; month: number; day: number; length: number } | undefined {
  const match = MONTH_FIRST.exec(text) ?? DAY_FIRST.exec(text);
  const { year, month: name = '', day } = match?.groups ?? {};
  const month = MONTHS.get(name.toLowerCase());
  return match && month
    ? { year: Number(year), month, day: Number(day), length: match[0].length }
    : undefined;
}

/** Reads the zone that follows the time in RFC 2822, and returns its offset in seconds. */
export function rfc2822Offset(text: string): number | undefined {
  const [, sign, hours, minutes, name = ''] = RFC_2822_ZONE.exec(text) ?? [];
  if (sign) return (sign === '-' ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  if (UTC_NAMES.includes(name)) return 0;
  return /^[ECMP][SD]T$/.test(name)
    ? -3600 * (US_ZONES.indexOf(name[0]!) + (name[1] === 'S' ? 5 : 4))
    : undefined;
}

interface Zone {
  readonly format: Intl.DateTimeFormat;
  /** This caches the offset at the start of each UTC day, since Intl takes as long as scanning several messages. */
  readonly offsets: Map<number, number>;
}

const zones = new Map<string, Zone>();
let cachedDays = 0;

function zoneNamed(name: string): Zone | undefined {
  const timeZone = name.toLowerCase();
  if (zones.has(timeZone) || !ZONE_NAME.test(name)) return zones.get(timeZone);
  try {
    const format = new Intl.DateTimeFormat('en-US', {
      timeZone,
      year: 'numeric',
      timeZoneName: 'longOffset',
    });
    zones.set(timeZone, { format, offsets: new Map() });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return zones.get(timeZone);
}

function offsetAt({ format }: Zone, seconds: number): number {
  const [, sign, hours = 0, minutes = 0, rest = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(seconds * 1000)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(rest));
}

function offsetOnDay(zone: Zone, day: number): number {
  let offset = zone.offsets.get(day);
  if (offset === undefined) {
    if (++cachedDays % CACHED_DAYS === 0) for (const { offsets } of zones.values()) offsets.clear();
    zone.offsets.set(day, (offset = offsetAt(zone, day * DAY)));
  }
  return offset;
}

/** Returns each offset, in seconds, at which the zone's clocks show this time: none if skipped, two if repeated. */
export function zoneOffsets(name: string, days: number, second: number): number[] | undefined {
  const zone = zoneNamed(name);
  if (!zone) return undefined;
  const [before, after] = [offsetOnDay(zone, days - 1), offsetOnDay(zone, days + 2)];
  if (before === after) return [before];
  return [before, after].filter((offset) => offsetAt(zone, days * DAY + second - offset) === offset);
}
