// A store of tables in memory, written through the worker's own streams. A message says itself what is wrong with it.
import { messagesOf } from '../../../worker/engine/buffer/chunk.ts';
import { Fault } from '../../../worker/runtime/fault.ts';
import { DryRuns, defaultStreams, isTransient } from '../../../worker/sinks/bigquery/write/appender.ts';
import { BufferedStreams } from '../../../worker/sinks/bigquery/write/buffered-streams.ts';
import { StreamAllowance } from '../../../worker/state/stream-allowance.ts';

export const TABLES = ['a', 'b'];

const UNAVAILABLE = new Fault('DestinationUnavailable', 'The store does not answer.', { transient: true });
const FORBIDDEN = new Fault('PermissionDenied', 'The table is forbidden.');
const REFUSED = new Fault('WriteRefused', 'The table refuses a request.');

const failure = (code, rowErrors) => ({ failure: { code, errorText: code, rowErrors } });
const rejection = (index) => ({ index, cause: 'invalidValue', column: null, reason: 'It does not fit' });
const tableOf = (stream) => stream.split('/')[5];

export class Tables {
  /** The id of each visible row. */
  ids = [];
  streams = new Map();
  /** By table: `forbidden` or `refusing`. */
  troubles = new Map();
  /** Whether the tables have changed, so that every message fits. */
  takesAll = false;

  flawOf({ flaw }) {
    return this.takesAll && flaw !== 'skipped' ? undefined : flaw;
  }

  append(name, { values }, offset) {
    const trouble = this.troubles.get(tableOf(name));
    const stream = this.streams.get(name);
    if (trouble) return failure(trouble === 'forbidden' ? 'PERMISSION_DENIED' : 'INVALID_ARGUMENT');
    if (stream?.death) return failure(stream.death);
    if (offset !== undefined && offset !== stream.ids.length)
      return failure(offset < stream.ids.length ? 'ALREADY_EXISTS' : 'OUT_OF_RANGE');
    const named = values.flatMap((value, index) => (this.flawOf(value) === 'named' ? rejection(index) : []));
    if (values.some((value) => this.flawOf(value))) return failure('INVALID_ARGUMENT', named);
    (stream ?? this).ids.push(...values.map(({ id }) => id));
    return { reply: {} };
  }

  flush({ stream: name, rows }) {
    const stream = this.streams.get(name);
    if (this.troubles.get(tableOf(name)) === 'forbidden') throw FORBIDDEN;
    if (stream.death) return 'gone';
    this.ids.push(...stream.ids.slice(stream.flushed, rows));
    stream.flushed = Math.max(stream.flushed, rows);
    return 'published';
  }

  createStream(parent) {
    const name = `${parent}/streams/${this.streams.size}`;
    this.streams.set(name, { ids: [], flushed: 0 });
    return { reply: { name } };
  }

  destination(link, { spec }, checkpoints) {
    const lost = () => failure('UNAVAILABLE');
    const channels = {
      metadata: async () => ({}),
      unary: (_method, _metadata, { parent }) =>
        link.call({ name: 'createStream', table: tableOf(parent) }, () => this.createStream(parent), lost),
    };
    const connections = {
      append: (name, rows, offset) =>
        link.call({ name: 'append', table: tableOf(name) }, () => this.append(name, rows, offset), lost),
      cancelAll() {},
    };
    const allowance = new StreamAllowance(checkpoints, link.clock);
    const buffered =
      spec.delivery === 'exactlyOnce'
        ? new BufferedStreams({ channels, connections, allowance, spareStreams: 4 })
        : undefined;
    const appender = buffered ?? defaultStreams(connections);
    const dryRuns = new DryRuns(channels, connections, link.clock);
    const targets = new Map(TABLES.map((name) => [name, this.#target(name, appender, dryRuns)]));
    return {
      open: async () => [],
      route: async (slice) => this.#route(slice, targets),
      publish: async (receipt) => {
        const call = { name: 'flush', table: tableOf(receipt.stream) };
        const result = await link.call(
          call,
          () => this.flush(receipt),
          () => Promise.reject(UNAVAILABLE),
        );
        buffered.noteFlush(receipt, result);
        return result;
      },
      abandon: () => appender.abandon(),
      handOver: async () => buffered?.handOver(),
      findings: () => ({ schemaValid: true, unknownFields: [] }),
      close() {},
    };
  }

  #route({ page, indexes }, targets) {
    const values = new Map(Array.from(indexes, (index) => [index, JSON.parse(page.message(index).payload)]));
    const isUnroutable = (index) => this.flawOf(values.get(index)) === 'unroutable';
    const groups = [...targets].map(([name, target]) => [
      target,
      indexes.filter((index) => values.get(index).table === name && !isUnroutable(index)),
    ]);
    return {
      groups: new Map(groups),
      rejected: [...indexes].filter(isUnroutable).map((index) => ({ ...rejection(index), cause: 'noRoute' })),
    };
  }

  #target(name, appender, dryRuns) {
    const table = { projectId: 'p', dataset: 'd', table: name };
    const request = (values, indexes) => {
      const rows = { shape: name, values: indexes.map((index) => values[index]) };
      const append = appender.request(table, rows, indexes.length);
      const dryRun = async (_recall, isControl) => {
        const outcome = await outcomeOf(dryRuns.append(table, rows, isControl));
        if (outcome.kind === 'stored') append.blameStream?.();
        return outcome;
      };
      return {
        indexes,
        bytes: 100 * indexes.length,
        send: () => outcomeOf(append.send()),
        dryRun,
        release() {},
      };
    };
    const encode = (slices) => {
      const values = messagesOf(slices)
        .slice(0, 40)
        .map(({ payload }) => JSON.parse(payload));
      const places = (test) => [...values.keys()].filter((index) => test(this.flawOf(values[index])));
      const sent = places((flaw) => flaw !== 'unfit' && flaw !== 'skipped');
      // Rows of two shapes make two requests.
      const shapes = [0, 1].map((shape) => sent.filter((index) => (values[index].id % 7 === 0) === !shape));
      return {
        taken: values.length,
        requests: shapes.filter((indexes) => indexes.length > 0).map((indexes) => request(values, indexes)),
        rejected: places((flaw) => flaw === 'unfit').map(rejection),
        confirm: async () => true,
      };
    };
    return { name, encoder: async () => ({ encode, schema: this.takesAll }) };
  }
}

async function outcomeOf(attempt) {
  const { failure, receipt, fault } = await attempt.catch((error) => ({ fault: error }));
  if (fault) return { kind: 'blocked', fault };
  if (!failure) return { kind: 'stored', receipt };
  if (isTransient(failure)) return { kind: 'tryAgain', fault: UNAVAILABLE };
  if (failure.code !== 'INVALID_ARGUMENT') return { kind: 'blocked', fault: FORBIDDEN };
  if (failure.rowErrors?.length > 0) return { kind: 'rowsRefused', rows: failure.rowErrors };
  return { kind: 'refused', fault: REFUSED, detail: 'No' };
}
