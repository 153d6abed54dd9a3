// Drives the ledger, the cut, the checkpoints' state and resuming through random orders of answers, crashes and rivals.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Budget } from '../../worker/engine/buffer/budget.ts';
import { partOf, State } from '../../worker/engine/buffer/chunk.ts';
import { Lane } from '../../worker/engine/buffer/lane.ts';
import { cut, toRecord } from '../../worker/engine/commit/record.ts';
import { Page } from '../../worker/iggy/page.ts';
import { decodeRecord, encodeRecord } from '../../worker/state/checkpoint-format.ts';
import { applyRecord, emptyState } from '../../worker/state/checkpoint-state.ts';
import { EARLIEST, lastOffset } from '../../worker/state/position.ts';
import { receiptsOf, resume } from '../../worker/state/resume.ts';
import { includes, toSteps } from '../../worker/state/runs.ts';

const source = { stream: 'shop', topic: 'orders', partition: 0 };
const KEY = 'orders';
const OFFSETS = Array.from({ length: 12 }, (_, offset) => offset);
const REJECTION = { cause: 'invalidValue', column: null, reason: 'It does not fit' };

const markAt = (offset) => ({ offset: BigInt(offset), timestamp: BigInt(offset), id: '1' });
const messageAt = (offset) => ({
  source,
  ...markAt(offset),
  originTimestamp: 0n,
  headers: [],
  payload: Buffer.alloc(1),
});
const asStored = (record) => decodeRecord({ source, ...encodeRecord(record) });

/** What outlives the workers. */
class Servers {
  state = emptyState();
  records = 0;
  storedOffset = undefined;
  streams = [];
  rows = [];
  letters = new Set();
  /** The offsets that a worker has said it may store twice. */
  excused = new Set();

  append(record) {
    return applyRecord(this.state, asStored(record), markAt(this.records++));
  }

  flush({ stream: name, rows }) {
    const stream = this.streams[name];
    if (stream.isGone) return false;
    this.rows.push(...stream.offsets.slice(stream.flushed, rows));
    stream.flushed = Math.max(stream.flushed, rows);
    return true;
  }
}

class Worker {
  /** The second halves of what has been begun, which happen in any order or never. */
  later = [];
  open = [];
  hidden = [];
  letters = [];
  isCommitting = false;
  isFenced = false;

  constructor(servers, name) {
    const { state, storedOffset } = servers;
    const last = state.partitions[KEY];
    const isGone = receiptsOf(state, KEY)
      .map((receipt) => servers.flush(receipt))
      .includes(false);
    const found = resume({ last, startFrom: EARLIEST, storedOffset, isGone });
    for (const offset of OFFSETS)
      if (found.repeats && includes(found.pending, offset)) servers.excused.add(offset);
    this.budget = new Budget(Infinity);
    this.lane = new Lane({ source, key: KEY }, found.position, { budget: this.budget, mode: 'rows' });
    Object.assign(this.lane, { due: found.pending, pendingLetters: found.pendingLetters });
    Object.assign(this, { servers, name, inherited: last?.record, recorded: lastOffset(found.position) });
  }

  read() {
    const { lane } = this;
    const isReread = lane.due.length > 0;
    const from = lane.due[0] ?? lastOffset(lane.position) + 1;
    const page = Page.of(
      OFFSETS.slice(from, Math.min(from + 3, isReread ? lane.due[1] : Infinity)).map(messageAt),
    );
    if (page.length === 0) return;
    if (!isReread) lane.position = { after: page.mark(page.length - 1) };
    const [{ chunk, indexes }] = isReread
      ? lane.reopen({ page, isReread }, page.length)
      : [lane.open({ page })];
    for (const index of indexes) {
      const part = Object.assign(partOf(chunk, Int32Array.of(index)), { offset: page.offset(index) });
      if (lane.pendingLetters.has(part.offset)) this.later.push(() => this.writeLetter(part));
      else this.open.push(part);
    }
  }

  store(choice) {
    const { streams } = this.servers;
    for (const part of this.open.splice(choice % this.open.length, 1)) {
      if (streams[this.stream]?.isGone !== false)
        this.stream = streams.push({ offsets: [], flushed: 0, isGone: false }) - 1;
      this.hidden.push({
        part,
        stream: String(this.stream),
        rows: streams[this.stream].offsets.push(part.offset),
      });
      this.lane.hide(part);
    }
  }

  reject(choice) {
    for (const part of this.open.splice(choice % this.open.length, 1)) {
      this.lane.pendingLetters.set(part.offset, { rejection: REJECTION, until: BigInt(part.offset) });
      this.letters.push(part);
    }
  }

  setAside(choice) {
    for (const part of this.open.splice(choice % this.open.length, 1)) this.lane.setAside(part, {});
  }

  retry() {
    this.lane.retry();
  }

  commit() {
    if (this.isCommitting) return;
    const { servers, lane } = this;
    const [hidden, letters] = [[...this.hidden], this.letters.splice(0)];
    const moment = cut(
      [lane],
      hidden.map(({ stream, rows }) => ({ receipt: { stream, rows }, lanes: new Set([lane]) })),
    );
    const record = toRecord(moment, servers.state, this.name, () => this.inherited);
    this.isCommitting = true;
    this.later.push(() => {
      this.isFenced = !record || !servers.append(record);
      if (this.isFenced) return;
      this.isCommitting = false;
      this.recorded = lastOffset(record.partitions[KEY].position);
      for (const each of hidden) this.later.push(() => this.publish(each));
      for (const part of letters) this.later.push(() => this.writeLetter(part));
    });
  }

  publish(append) {
    const { part } = append;
    if (part.chunk.states[part.indexes[0]] !== State.unpublished) return;
    this.hidden.splice(this.hidden.indexOf(append), 1);
    if (this.servers.flush(append)) return this.lane.settle(part);
    this.servers.excused.add(part.offset);
    this.lane.repeat(part);
  }

  writeLetter(part) {
    this.servers.letters.add(part.offset);
    this.lane.settle(part);
  }

  storeOffset() {
    const offset = Math.min(this.recorded, this.lane.finishedThrough);
    if (offset >= 0) this.later.push(() => (this.servers.storedOffset = offset));
  }

  snapshot() {
    const { state, records } = this.servers;
    const record = { type: 'snapshot', id: 's', through: markAt(records), state: structuredClone(state) };
    this.later.push(() => this.servers.append(record));
  }

  goOn(choice) {
    this.later.splice(choice % this.later.length, 1)[0]?.();
  }
}

const USUAL = ['read', 'store', 'store', 'commit', 'goOn', 'goOn', 'goOn'];
const ACTIONS = [...USUAL, ...USUAL, 'reject', 'setAside', 'retry', 'storeOffset', 'snapshot', 'crash'];

test.each([
  ['no stream is gone', ACTIONS],
  ['streams go', [...ACTIONS, 'loseStream']],
])('each message ends as one row or as a letter, when %s', async (_what, actions) => {
  const step = fc.tuple(fc.noBias(fc.nat(actions.length - 1)), fc.noBias(fc.nat(3)), fc.nat(20));
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const servers = new Servers();
    const unsettled = () =>
      OFFSETS.filter((offset) => !servers.rows.includes(offset) && !servers.letters.has(offset));
    const rivals = [];
    steps.forEach(([number, turn, choice], at) => {
      const [action, seat] = [actions[number], Number(turn === 3)];
      if (action === 'crash' || (rivals[seat]?.isFenced ?? true))
        rivals[seat] = new Worker(servers, `worker ${at}`);
      else if (action === 'loseStream')
        Object.assign(servers.streams[choice % servers.streams.length] ?? {}, { isGone: true });
      else rivals[seat][action](choice);
      if (unsettled()[0] <= servers.storedOffset) throw new Error('The stored offset passes a message.');
    });

    const last = new Worker(servers, 'last');
    for (const _round of OFFSETS) {
      for (const action of ['read', 'store', 'store', 'store', 'commit', 'storeOffset']) last[action](0);
      while (last.later.length > 0) last.goOn(0);
    }
    expect([unsettled(), last.lane.finishedThrough, last.budget.used]).toEqual([[], OFFSETS.at(-1), 0]);
    const ends = [...servers.rows, ...servers.letters].filter((offset) => !servers.excused.has(offset));
    expect(ends).toEqual([...new Set(ends)]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('what is known to be settled is never read again, and all else is', async () => {
  const some = fc.subarray(OFFSETS);
  const offset = fc.option(fc.nat(11), { nil: undefined });
  const stepsOf = (offsets) => toSteps(offsets.flatMap((each) => [each, each + 1]));
  const property = fc.property(
    some,
    some,
    some,
    offset,
    offset,
    fc.boolean(),
    (pending, hidden, rejected, storedOffset, staleThrough, isGone) => {
      const last = {
        position: { after: markAt(11) },
        pending: stepsOf(pending),
        unpublished: stepsOf(hidden),
        owed: [{ rejection: REJECTION, steps: toSteps(rejected), until: 11n }],
        staleThrough,
      };
      const found = resume({ last, startFrom: EARLIEST, storedOffset, isGone });
      const isOpen = (each) => !(storedOffset > (staleThrough ?? -1) && each <= storedOffset);
      const named = [...pending, ...rejected, ...(isGone ? hidden : [])];
      expect(OFFSETS.filter((each) => includes(found.pending, each))).toEqual(
        OFFSETS.filter((each) => named.includes(each) && isOpen(each)),
      );
      expect([...found.pendingLetters.keys()]).toEqual(rejected.filter(isOpen));
      expect(found.repeats).toBe(isGone && hidden.some(isOpen));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('with no checkpoint, reading goes on behind the stored offset', () => {
  expect(resume({ startFrom: EARLIEST, storedOffset: 4 }).position).toEqual({ offset: 5n });
});
