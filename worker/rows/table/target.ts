// A TableTarget is one table as the engine sees it. Before it rejects a message or ignores a field, it confirms that
// the schema which decided so is still the table's.
import { binaryFormat } from '../../../crds/rows.ts';
import type { Message } from '../../iggy/client.ts';
import { memory, viewOf } from '../cells/memory.ts';
import type {
  Encoded,
  Encoder,
  Outcome,
  RejectedMessage,
  Target,
  WriteRequest,
} from '../../engine/destination.ts';
import type { Page } from '../../iggy/page.ts';
import { asFault } from '../../runtime/fault.ts';
import { recycle } from '../../runtime/release.ts';
import type { Decoder } from '../decode/decoder.ts';
import type { Pass, RowEncoder } from '../encoder.ts';
import type { Batch, EncodedTable, TableStore } from '../store.ts';
import { refusalOutcome } from './refusal.ts';
import { type TableSettings, WatchedTable } from './watched-table.ts';

/** A message is rejected only by a schema that was read after it arrived, and at most this long ago. */
const FRESH_MS = 1000;
/** A schema may be this old where a known field is ignored again, or a refused request is still to be bisected. */
const RECENT_MS = 5000;

interface TargetSettings extends TableSettings {
  readonly decoder: () => Promise<Decoder>;
  /** This says when each page was last routed, as a moment of `performance.now()`. */
  readonly routedAt: WeakMap<Page, number>;
}

export class TableTarget implements Target {
  readonly name: string;
  readonly table: WatchedTable;
  private readonly store: TableStore;
  private readonly settings: TargetSettings;

  constructor(store: TableStore, settings: TargetSettings) {
    this.name = store.name;
    this.table = new WatchedTable(store, settings);
    this.store = store;
    this.settings = settings;
  }

  async encoder(): Promise<Encoder> {
    const decode = await this.settings.decoder();
    const encoder = await this.table.encoder();
    return {
      schema: encoder,
      encode: (slices, maxBytes) => {
        const now = performance.now();
        const arrivals = slices.map(({ page }) => this.settings.routedAt.get(page) ?? now);
        const since = arrivals.reduce((a, b) => Math.max(a, b), now - FRESH_MS);
        return this.encoded(encoder, encoder.encode(slices, maxBytes, decode), since, decode);
      },
    };
  }

  private encoded(encoder: RowEncoder, pass: Pass<Batch>, since: number, decode: Decoder): Encoded {
    const { taken, batches, rejected, unknownFields, wantsColumns } = pass;
    const confirm = async (): Promise<boolean> => {
      if (wantsColumns) return this.table.grow(encoder).then(() => false);
      const losesData = rejected.length > 0 || this.table.isAnyNew(unknownFields);
      const allowedAge = losesData ? 0 : unknownFields.length > 0 ? RECENT_MS : Infinity;
      const isCurrent = (await this.table.encoder(since - allowedAge)) === encoder;
      if (isCurrent) this.table.noteUnknownFields(unknownFields);
      return isCurrent;
    };
    const readable = binaryFormat(this.settings.rows)
      ? (message: Message) => decoded(message, decode)
      : undefined;
    // Values are counted once they are stored, since messages that wait are encoded many times.
    let uncounted = pass.collected;
    const count = (outcome: Outcome): Outcome => {
      if (outcome.kind !== 'stored') return outcome;
      this.table.noteCollected(uncounted);
      uncounted = [];
      return outcome;
    };
    const requests = batches.map((batch) => {
      const calls = this.store.request(batch, this.asEncodedBy(encoder, batch.indexes.length));
      return writeRequest(batch, { ...calls, send: (recall) => calls.send(recall).then(count) }, readable);
    });
    return { taken, requests, rejected, confirm };
  }

  private asEncodedBy(encoder: RowEncoder, rows: number): EncodedTable {
    const isCurrent = async (since: number): Promise<boolean> =>
      (await this.table.encoder(since)) === encoder;
    return {
      isCurrent,
      noteChange: () => this.table.noteChange(),
      judge: async (refusal, messages, since) => {
        const outcome = refusalOutcome(this.name, refusal, rows, messages);
        const mayReject = outcome.kind === 'rowsRefused' || messages.length === 1;
        return (await isCurrent(mayReject ? since : since - RECENT_MS)) ? outcome : { kind: 'stale' };
      },
    };
  }
}

/** A server's words are searched for a message's values, which a binary payload would hide. */
function decoded(message: Message, decode: Decoder): Message {
  const end = decode(viewOf(message.payload), 0, message.payload.length, 0);
  return typeof end === 'number'
    ? { ...message, payload: Buffer.from(memory.bytes.subarray(0, end)) }
    : message;
}

/** A store names rows, and the engine messages. `rows` has the message of each row, and `messages` has each once. */
function byMessage(outcome: Outcome, rows: readonly number[], messages: readonly number[]): Outcome {
  if (outcome.kind !== 'rowsRefused' || rows.length === messages.length) return outcome;
  const places = new Map(messages.map((message, place) => [message, place]));
  const refused = new Map<number, RejectedMessage>();
  for (const row of outcome.rows.toSorted((a, b) => a.index - b.index)) {
    const index = places.get(rows[row.index]!)!;
    if (!refused.has(index)) refused.set(index, { ...row, index });
  }
  return { kind: 'rowsRefused', rows: [...refused.values()] };
}

function writeRequest(
  { bytes, indexes: rows }: Batch,
  calls: ReturnType<TableStore['request']>,
  readable: ((message: Message) => Message) | undefined,
): WriteRequest {
  const isFirstRow = (message: number, row: number): boolean => row === 0 || message !== rows[row - 1];
  const indexes = rows.every(isFirstRow) ? rows : rows.filter(isFirstRow);
  // A socket may still read the bytes after any outcome but `stored`, so only then are they recycled.
  let attemptsNotStored = 0;
  const guarded =
    (call: Required<WriteRequest>['dryRun']): Required<WriteRequest>['dryRun'] =>
    async (recall, ...others) => {
      attemptsNotStored++;
      const sent = call(readable ? () => recall().map(readable) : recall, ...others);
      const outcome = await sent.catch((error): Outcome => ({ kind: 'blocked', fault: asFault(error) }));
      if (outcome.kind === 'stored') attemptsNotStored--;
      return byMessage(outcome, rows, indexes);
    };
  return {
    indexes,
    bytes: bytes.buffer.byteLength + 8 * rows.length,
    send: guarded(calls.send),
    ...(calls.dryRun && { dryRun: guarded(calls.dryRun) }),
    release: () => {
      if (attemptsNotStored === 0) recycle(new Uint8Array(bytes.buffer));
    },
  };
}
