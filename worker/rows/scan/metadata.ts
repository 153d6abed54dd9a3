// This module fills the iggy_* columns, with the names and contents that Iggy's own sinks give them.
import type { RowsSpec } from '../../../crds/rows.ts';
import { maxHeadersJsonBytes, writeHeadersJson } from '../../iggy/header-json.ts';
import type { Page } from '../../iggy/page.ts';
import {
  type Field,
  foldCase,
  keepScratch,
  type Kind,
  placeText,
  setState,
  type Span,
  State,
} from '../cells/field.ts';
import {
  allocate,
  copyEight,
  copyIn,
  Full,
  memory,
  SCRATCH,
  SCRATCH_BYTES,
  viewOf,
} from '../cells/memory.ts';
import { storeSafeInteger } from '../cells/numbers.ts';
import { check } from '../cells/refusal.ts';
import { storeText } from '../cells/texts.ts';
import { storeInstant } from '../cells/instants.ts';

const { view, bytes } = memory;

/** Each metadata column can be stored in these kinds of field, the usual one first. */
export const METADATA_KINDS = {
  iggy_stream: ['text'],
  iggy_topic: ['text'],
  iggy_partition_id: ['integer'],
  iggy_offset: ['integer'],
  iggy_timestamp: ['timestamp'],
  iggy_id: ['text'],
  iggy_row: ['integer'],
  iggy_headers: ['json', 'text'],
} as const satisfies Record<string, readonly Kind[]>;

export type MetadataName = keyof typeof METADATA_KINDS;

/** Returns the metadata columns that the sink fills if a table has them. Any others are ordinary columns. */
export function metadataNames({ metadata, includeHeaders }: RowsSpec): MetadataName[] {
  const fills = metadata !== 'none';
  return (Object.keys(METADATA_KINDS) as MetadataName[]).filter((name) =>
    name === 'iggy_headers' ? (includeHeaders ?? fills) : fills,
  );
}

function cellOf(field: Field, record: number): number {
  setState(record + field.offset, State.set);
  return record + field.offset;
}

export function setText(field: Field, record: number, { start, end }: Span): void {
  check(field, storeText(field, cellOf(field, record), start, end));
}

/** Fills a field with JSON that the sink has made. Without any it is NULL, or if it cannot be, an empty object. */
export function setObject(field: Field, record: number, json: Span | undefined): void {
  if (json !== undefined || field.required) setText(field, record, json ?? placeText('{}'));
  else setState(record + field.offset, State.null);
}

/** A cell that many messages share is filled once, and copied into their records. */
function copyCell({ offset, size }: Field, shared: number, record: number): void {
  copyEight(shared + offset, record + offset);
  copyEight(shared + offset + size - 8, record + offset + size - 8);
}

export class Metadata {
  /** Gives the JSON of a message's headers. A sink that hashes a header replaces it. */
  headersOf: (page: Page, index: number) => Span | undefined = placeHeaders;
  readonly fields: readonly Field[];
  private readonly columns: Partial<Record<MetadataName, Field>>;
  /** These fields have one value throughout a page, or throughout one send of a producer. */
  private readonly sharedFields: readonly Field[];
  /** `shared` is the last record that was filled. The fields below say what it was filled from. */
  private shared = 0;
  private page: Page | undefined;
  private micros = 0.5;
  private ids: DataView = view;

  /** Fills those of `names` that `root` has. */
  constructor(root: Field, names: readonly MetadataName[]) {
    this.fields = names.flatMap((name) => root.child(name) ?? []);
    this.columns = Object.fromEntries(
      Object.keys(METADATA_KINDS).map((name) => [
        name,
        this.fields.find((field) => foldCase(field.name) === name),
      ]),
    );
    const { iggy_stream, iggy_topic, iggy_partition_id, iggy_timestamp } = this.columns;
    this.sharedFields = [iggy_stream, iggy_topic, iggy_partition_id, iggy_timestamp].filter(
      (field) => field !== undefined,
    );
  }

  /** Call this when the cells have been freed, and at the end of a pass. */
  forgetCells(): void {
    this.page = undefined;
    this.ids = view;
  }

  /** `row` counts the message's rows from 0. */
  fill(page: Page, index: number, record: number, row: number): void {
    const {
      iggy_offset: offset,
      iggy_timestamp: timestamp,
      iggy_id: id,
      iggy_row: position,
      iggy_headers: headers,
    } = this.columns;
    const isNewPage = page !== this.page;
    if (isNewPage) this.fillSource(page, record);
    else for (const field of this.sharedFields) copyCell(field, this.shared, record);
    const micros = page.timestamp(index);
    if (timestamp && (isNewPage || micros !== this.micros))
      fillTimestamp(timestamp, cellOf(timestamp, record), micros);
    this.page = page;
    this.micros = micros;
    this.shared = record;
    if (offset) storeSafeInteger(cellOf(offset, record) + 4, page.offset(index), 8);
    if (position) storeSafeInteger(cellOf(position, record) + 4, row, 8);
    if (id) fillId(id, cellOf(id, record), this.ids, page.idStart(index), page.idEnd(index));
    if (headers) setObject(headers, record, page.hasHeaders(index) ? this.headersOf(page, index) : undefined);
  }

  private fillSource({ source, ids }: Page, record: number): void {
    const { iggy_stream: stream, iggy_topic: topic, iggy_partition_id: partition } = this.columns;
    this.page = undefined;
    this.ids = viewOf(ids);
    if (stream) setText(stream, record, placeText(source.stream));
    if (topic) setText(topic, record, placeText(source.topic));
    if (partition) storeSafeInteger(cellOf(partition, record) + 4, source.partition, 8);
  }
}

function placeHeaders(page: Page, index: number): Span {
  if (maxHeadersJsonBytes(page, index) > SCRATCH_BYTES) throw new Full('The headers are too large to store.');
  return keepScratch(writeHeadersJson(page, index, bytes, SCRATCH));
}

function fillTimestamp(field: Field, cell: number, micros: number): void {
  const seconds = Math.floor(micros / 1e6);
  check(field, storeInstant(field, cell, seconds, (micros - seconds * 1e6) * 1000));
}

function fillId(field: Field, cell: number, ids: DataView, from: number, end: number): void {
  const start = allocate(end - from);
  check(field, storeText(field, cell, start, copyIn(ids, from, end, start)));
}
