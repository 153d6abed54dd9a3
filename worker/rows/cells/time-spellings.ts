// This module rewrites the times that languages and servers print into the forms that times.ts reads.

const WEEKDAYS = ['thursday', 'friday', 'saturday', 'sunday', 'monday', 'tuesday', 'wednesday'];
const OFFSET = String.raw`[+-]\d\d(?::?\d\d)?`;

function twentyFourHours(whole: string, hour: string, rest: string | undefined, half: string): string {
  if (Number(hour) < 1 || Number(hour) > 12) return whole;
  return `${(Number(hour) % 12) + (half.toLowerCase() === 'p' ? 12 : 0)}${rest ?? ':00'}`;
}

/** The number counts from 1970 in UTC, whatever offset follows it. The offset says which day it was there. */
function dotnetDate(whole: string, millis: string, sign = '+', hours = '00', minutes = '00'): string {
  const offset = Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  const local = new Date(Number(millis) + offset);
  return Number.isNaN(local.getTime())
    ? whole
    : local.toISOString().replace('Z', `${sign}${hours}:${minutes}`);
}

const REWRITES: readonly (readonly [RegExp, string | ((whole: string, ...parts: string[]) => string)])[] = [
  // Java and browsers put a narrow space before AM, and C pads a day with a second space.
  [/[ \u00a0\u202f]{2,}|[\u00a0\u202f]/g, ' '],
  // .NET prints /Date(1747989009213+0200)/.
  [/^\/Date\((-?\d{1,15})(?:([+-])(\d\d)(\d\d))?\)\/$/, dotnetDate],
  // nginx and Apache print 23/May/2025:08:30:09 +0200.
  [/^\[?(\d\d?)\/([a-z]{3})\/(\d{4}):([^\]]*)\]?$/i, '$1 $2 $3 $4'],
  // The basic form of ISO 8601 is 20250523T083009Z.
  [/^(\d{4})(\d\d)(\d\d)(?=T|$)/i, '$1-$2-$3'],
  [
    /(?:^T|(?<=\d)(T))(\d\d)(\d\d)(\d\d)?(?![\d:])/i,
    (_, letter = '', hour, minute, second = '00') => `${letter}${hour}:${minute}:${second}`,
  ],
  // C, Go and Java's Date print May 23 08:30:09 UTC 2025.
  [/^([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?:\.\d+)?(?: \S+)?) (\d{4})$/i, '$1 $3 $2'],
  // Python's logging prints 08:30:09,213.
  [/(?<=:\d\d:\d\d),(?=\d)/, '.'],
  [/(?<=\d{4}),? at (?=\d)|(?<=\d{4}), (?=\d\d?:)/, ' '],
  [/(?<=^|[ T])(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)? ?([ap])\.?m\.?(?= |$)/i, twentyFourHours],
  // JavaScript prints GMT+0200 (Central European Summer Time).
  [/ GMT([+-]\d\d:?\d\d)(?: \([^()]*\))?$/, ' $1'],
  // Go prints +0200 CEST m=+0.001.
  [/(?<= [+-]\d{4}) (?:[a-z]{3,5}|[+-]\d{2,4})(?: m=[+-][\d.]+)?$/i, ''],
  // Java's ZonedDateTime prints +02:00[Europe/Paris].
  [new RegExp(String.raw`(?<=Z|:\d\d(?:\.\d+)?${OFFSET})\[[\w/+:-]+\]$`), ''],
  // BigQuery prints -8:00.
  [/(?<=:\d\d(?:\.\d+)? ?[+-])(?=\d(?::\d\d)?$)/, '0'],
];

export interface Respelled {
  readonly text: string;
  /** This is the day of the week that the text began with, where Thursday is 0. */
  readonly weekday: number | undefined;
  /** A leap second's 60 has been replaced by 59 in the text. */
  readonly isLeapSecond: boolean;
}

export function respell(original: string): Respelled {
  const word = /^([a-z]{3,9}),? +/i.exec(original);
  const name = word?.[1]!.toLowerCase();
  const weekday = WEEKDAYS.findIndex((day) => day === name || day.slice(0, 3) === name);
  let text = weekday < 0 ? original : original.slice(word![0].length);
  for (const [pattern, replacement] of REWRITES) text = text.replace(pattern, replacement as string);
  const usual = text.replace(/(?<=\d:\d\d:)60(?!\d)/, '59');
  return { text: usual, weekday: weekday < 0 ? undefined : weekday, isLeapSecond: usual !== text };
}
