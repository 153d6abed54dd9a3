// A Delivery streams a finished job's result into the topic: while one page is sent, the next is fetched.
import { crc32 } from 'node:zlib';
import { millis } from '../../../crds/fields.ts';
import { Fault } from '../../runtime/fault.ts';
import { DeliveredRows } from './delivered-rows.ts';
import { type QueryContext, warnOfEvent } from './context.ts';
import { compileFormat, type Format, UnsendableRow } from './format.ts';
import type { JobName } from './jobs.ts';
import { messageId } from './names.ts';
import type { ProgressStore } from './store.ts';
import { PartitionSender, provideTarget, requestBytes, type RowMessage } from './target.ts';
import type { Row } from './values.ts';

/** A delivery is interrupted by a stop, or by the loss of a partition. */
type DeliveryOutcome = 'whole' | 'expired' | 'interrupted';

interface EncodedPage {
  readonly byPartition: Map<number, RowMessage[]>;
  /** The page ends before this row. */
  readonly end: number;
  /** The fault says why the row at `end` cannot be sent. */
  readonly fault: Fault | undefined;
}

/** The pages that all queries of a worker hold at once come to about twice this. */
const PAGE_BYTES = 3 * 1024 * 1024;
const FIRST_PAGE_ROWS = 100;
const MAX_PAGE_ROWS = 5000;
/** A parsed cell takes this much memory beside its text. */
const CELL_BYTES = 64;
/** Without a key, this many consecutive rows go to one partition. */
const BLOCK_ROWS = 1000;

export class Delivery {
  /** The rows before this one are in the topic. It is undefined until the delivery has found where to resume. */
  rowsSent: number | undefined;
  private readonly context: QueryContext;
  private readonly store: ProgressStore;
  private readonly job: JobName;
  private senders: PartitionSender[] = [];
  private resultPrefix = '';
  private pageRows = FIRST_PAGE_ROWS;
  /** This is set once the result has been sent and read back. From then on only lost rows are sent. */
  private inTopic: DeliveredRows | undefined;
  private lostRows = 0;

  constructor(context: QueryContext, store: ProgressStore, job: JobName) {
    this.context = context;
    this.store = store;
    this.job = job;
  }

  /** Throws a Fault if the columns do not fit the query's settings, or a row cannot be sent. */
  async run(): Promise<DeliveryOutcome> {
    const { jobs, tasks, query } = this.context;
    const head = await tasks.retry(() => jobs.page(this.job, 0, 1));
    if (!head) return 'expired';
    const format = compileFormat(head.columns, query);
    this.rowsSent = await tasks.retry(() => this.findResumeRow());
    const run = this.store.current!.run!;
    await this.store.save({
      rowsSent: this.rowsSent,
      totalRows: head.total,
      run: { ...run, job: { ...run.job!, resultPrefix: this.resultPrefix } },
    });
    let outcome = await this.sendPages(format, this.rowsSent, head.total);
    while (outcome === 'whole' && head.total > 0) {
      const lostBefore = this.lostRows;
      outcome = await this.sendLostRows(format, head.total);
      if (this.lostRows === lostBefore) break;
      const message = `Topic ${this.context.target.topic} lost rows of job ${this.job.jobId} that Iggy had acknowledged. They were sent again, behind the others.`;
      warnOfEvent(this.context, 'RowsResent', message, DeliveredRows);
    }
    return outcome;
  }

  private async sendLostRows(format: Format, total: number): Promise<DeliveryOutcome> {
    const { context, store, resultPrefix } = this;
    const { createdAt } = store.current!.run!.job!;
    this.inTopic = await context.tasks.retry(async () => {
      const inTopic = new DeliveredRows(total);
      for (const { id } of (await provideTarget(context)).partitions)
        await inTopic.read(context, id, resultPrefix, createdAt!);
      return inTopic;
    });
    if (context.tasks.stopping) return 'interrupted';
    for (const sender of this.senders) sender.nextRow = 0;
    return this.sendPages(format, this.inTopic.nextGap(0), total);
  }

  private async findResumeRow(): Promise<number> {
    const { context, store, job } = this;
    const { rowsSent, run } = store.current!;
    const { partitions } = await provideTarget(context);
    const { createdAt, resultPrefix: before } = run!.job!;
    const prefix = context.names.resultPrefix(job.jobId, createdAt!, context.target.topic, partitions.length);
    this.resultPrefix = prefix;
    this.senders = partitions.map(({ id }) => new PartitionSender(context, id, prefix));
    let isEmpty = true;
    for (const sender of this.senders) if (await sender.findResumeRow()) isEmpty = false;
    if (isEmpty) return 0;
    return Math.max(
      prefix === before ? rowsSent : 0,
      Math.min(...this.senders.map(({ nextRow }) => nextRow)),
    );
  }

  private async sendPages(format: Format, from: number, total: number): Promise<DeliveryOutcome> {
    const { tasks, clock, spec } = this.context;
    let savedAt = clock.now();
    let ahead: Promise<EncodedPage | undefined> | undefined;
    for (let first = from; first < total;) {
      const page = (await ahead) ?? (await tasks.retry(() => this.fetch(format, first)));
      if (!page) return 'expired';
      const next = this.inTopic?.nextGap(page.end) ?? page.end;
      const hasMore = next < total && !page.fault;
      // If the prefetch fails, the next turn fetches again and reports why.
      ahead = hasMore ? this.fetch(format, next).catch(() => undefined) : undefined;
      for (const [index, messages] of page.byPartition) {
        if (!(await this.senders[index]!.send(messages))) return 'interrupted';
        if (this.inTopic) this.lostRows += messages.length;
      }
      first = next;
      this.rowsSent = Math.max(this.rowsSent!, first);
      if (first === total) break;
      if (page.fault || tasks.stopping || clock.now() - savedAt >= millis(spec.batch.commitInterval)) {
        await this.store.save({ rowsSent: this.rowsSent });
        savedAt = clock.now();
      }
      if (page.fault) throw page.fault;
      if (tasks.stopping) return 'interrupted';
    }
    return 'whole';
  }

  private async fetch(format: Format, first: number): Promise<EncodedPage | undefined> {
    const page = await this.context.jobs.page(this.job, first, this.pageRows);
    if (!page) return undefined;
    const byPartition = new Map<number, RowMessage[]>();
    let end = first;
    let bytes = 0;
    for (const row of page.rows) {
      const payload = this.payloadOf(format, row, end);
      if (payload instanceof Fault) return { byPartition, end, fault: payload };
      const index = this.partitionOf(format, row, end);
      if (!byPartition.has(index)) byPartition.set(index, []);
      if (this.inTopic?.isLost(end, index) ?? true)
        byPartition.get(index)!.push({ id: messageId(this.resultPrefix, end), payload });
      end++;
      bytes += payload.length + row.f.length * CELL_BYTES;
    }
    const fitting = PAGE_BYTES / this.context.spec.queries.length / (bytes / page.rows.length);
    this.pageRows = Math.min(Math.ceil(fitting), MAX_PAGE_ROWS);
    return { byPartition, end, fault: undefined };
  }

  private payloadOf(format: Format, row: Row, number: number): Buffer | Fault {
    const limit = this.context.spec.batch.maxRequestBytes;
    try {
      const payload = Buffer.from(format.payload(row));
      const bytes = requestBytes([payload]);
      if (bytes <= limit) return payload;
      throw new UnsendableRow(
        `takes ${bytes} bytes in a request, and batch.maxRequestBytes is ${limit}. Raise that and Iggy's http.max_request_size, or make the row smaller in the query.`,
      );
    } catch (error) {
      if (!(error instanceof UnsendableRow)) throw error;
      return new Fault('RowUnsendable', `Row ${number + 1} of job ${this.job.jobId} ${error.message}`);
    }
  }

  private partitionOf({ key }: Format, row: Row, number: number): number {
    const { length } = this.senders;
    if (length === 1) return 0;
    if (key) return crc32(key(row)) % length;
    // Each result begins elsewhere, or small ones would all go to the first partition.
    return (crc32(this.resultPrefix) + Math.floor(number / BLOCK_ROWS)) % length;
  }
}
