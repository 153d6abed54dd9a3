// These functions write the JSON of the iggy_headers column, and find one header, straight from a page's text.
import { ASCII } from '../runtime/ascii.ts';
import type { HeaderField, Message } from './client.ts';
import { findHeader, headerText } from './headers.ts';
import type { Page } from './page.ts';

const { QUOTE } = ASCII;
const [KEY, DATA, VALUE, END, STRING] = [
  '{"key":{"kind":"string","value":"',
  '","value":"',
  '"},"value":{"kind":"',
  '"}}',
  'string"',
].map((text) => Buffer.from(text)) as [Buffer, Buffer, Buffer, Buffer, Buffer];
const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const SIX_BITS = Int8Array.from({ length: 256 }, (_, code) => ALPHABET.indexOf(String.fromCharCode(code)));

/** `locate` notes here where a header has its key in base64, its value's kind, and its value in base64. */
const found = { key: 0, keyEnd: 0, kind: 0, value: 0, valueEnd: 0 };

function binaryJson(value: Buffer): string {
  return `{"data":"${value.toString('base64')}","iggy_header_encoding":"base64"}`;
}

function valueJson(field: HeaderField): string {
  const text = headerText(field);
  const isBinary = text !== '' && text === field.value.toString('base64');
  return isBinary ? binaryJson(field.value) : JSON.stringify(text);
}

/** Returns an object with a string for each header, or a marked base64 object for a header that has no text. */
export function headersJson(headers: Message['headers']): string {
  if (Buffer.isBuffer(headers)) return binaryJson(headers);
  return `{${headers.map(({ key, value }) => `${JSON.stringify(headerText(key))}:${valueJson(value)}`).join(',')}}`;
}

/** Returns the room that `writeHeadersJson` may need. A control character takes six bytes in JSON. */
export function maxHeadersJsonBytes(page: Page, index: number): number {
  return 5 * (page.headersEnd(index) - page.idEnd(index)) + 64;
}

/** Writes what `headersJson` gives for a message, and returns the end. */
export function writeHeadersJson(page: Page, index: number, target: Buffer, start: number): number {
  const text = page.ids;
  const end = page.headersEnd(index);
  let to = start;
  for (let at = page.idEnd(index) + 1; at < end;) {
    target[to] = to === start ? 0x7b : 0x2c;
    at = locate(text, at, end);
    const colon = at < 0 ? -1 : writePlainString(text, found.key, found.keyEnd, target, to + 1);
    if (colon < 0) return start + target.write(headersJson(page.headers(index)), start);
    target[colon] = 0x3a;
    const isString = isAt(text, found.kind, STRING);
    to = isString ? writePlainString(text, found.value, found.valueEnd, target, colon + 1) : -1;
    if (to < 0) to = colon + 1 + target.write(valueJson(foundValue(text)), colon + 1);
  }
  if (to === start) target[to++] = 0x7b;
  target[to] = 0x7d;
  return to + 1;
}

/** Gives a function that finds the value of a message's header with this text key. */
export function headerFinder(key: string): (page: Page, index: number) => HeaderField | undefined {
  const encodedKey = Buffer.from(`${Buffer.from(key).toString('base64')}"`);
  return (page, index) => {
    const end = page.headersEnd(index);
    for (let at = page.idEnd(index) + 1; at < end;) {
      at = locate(page.ids, at, end);
      if (at < 0) return findHeader({ headers: page.headers(index) }, key);
      if (isAt(page.ids, found.key, encodedKey)) return foundValue(page.ids);
    }
    return undefined;
  };
}

/** Works like `headerFinder`, but gives the value as text. Many producers send text as raw bytes. */
export function headerTextFinder(key: string): (page: Page, index: number) => string | undefined {
  const find = headerFinder(key);
  return (page, index) => {
    const header = find(page, index);
    return header && headerText(header.kind === 'raw' ? { ...header, kind: 'string' } : header);
  };
}

/** Fills `found` and gives the place of the next header, or -1 for anything but Iggy's own text of a text key. */
function locate(text: Buffer, at: number, end: number): number {
  if (!isAt(text, at, KEY)) return -1;
  found.keyEnd = stringEnd(text, (found.key = at + KEY.length), end);
  const kindEnd = stringEnd(text, (found.kind = found.keyEnd + VALUE.length), end);
  found.valueEnd = stringEnd(text, (found.value = kindEnd + DATA.length), end);
  const usual =
    isAt(text, found.keyEnd, VALUE) && isAt(text, kindEnd, DATA) && isAt(text, found.valueEnd, END);
  return usual ? found.valueEnd + END.length + 1 : -1;
}

/** The search also stops at a backslash, which then matches no literal. */
function stringEnd(text: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && text[at] !== QUOTE && text[at] !== 0x5c) at++;
  return at;
}

function isAt(text: Buffer, at: number, literal: Buffer): boolean {
  for (let index = 0; index < literal.length; index++) if (text[at + index] !== literal[index]) return false;
  return true;
}

function foundValue(text: Buffer): HeaderField {
  return {
    kind: text.toString('utf8', found.kind, found.value - DATA.length),
    value: Buffer.from(text.toString('latin1', found.value, found.valueEnd), 'base64'),
  };
}

/** Decodes base64 into a JSON string and gives its end, or -1 unless it is ASCII that needs no escape. */
function writePlainString(text: Buffer, start: number, end: number, target: Buffer, at: number): number {
  let to = at;
  target[to++] = QUOTE;
  for (let from = start, bits = 0, count = 0; from < end && text[from] !== 0x3d; from++) {
    const six = SIX_BITS[text[from]!]!;
    if (six < 0) return -1;
    bits = (bits << 6) | six;
    if ((count += 6) < 8) continue;
    const byte = (bits >> (count -= 8)) & 0xff;
    if (byte < 0x20 || byte > 0x7e || byte === QUOTE || byte === 0x5c) return -1;
    target[to++] = byte;
  }
  target[to] = QUOTE;
  return to + 1;
}
