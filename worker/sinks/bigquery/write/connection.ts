// A Connection is one AppendRows call, for one stream and writer schema. Pipelined requests are answered in order.
import { type GrpcCall, sizeOf } from '../../../google/grpc-call.ts';
import type { GrpcChannel } from '../../../google/grpc-channel.ts';
import { appendRequest, type Rows } from './append-request.ts';
import { type Channels, GIVEN_UP } from './channels.ts';
import {
  type Answer,
  answerOf,
  APPEND_ROWS,
  type AppendRowsResponse,
  type Failure,
  failureOfCall,
} from './wire.ts';

export type AppendAnswer = Answer<AppendRowsResponse>;

interface Pending {
  readonly request: readonly Uint8Array[];
  readonly resolve: (answer: AppendAnswer) => void;
  readonly reject: (error: unknown) => void;
  timer?: NodeJS.Timeout;
}

const IDLE_MS = 60_000;
const CLOSING_MS = 2000;
/** For this long after its start, a call's view of the table counts as current. */
const FRESH_MS = 5000;
const UNANSWERED: Failure = {
  code: 'UNAVAILABLE',
  errorText: 'The connection ended before the answer came.',
};

export class Connection {
  readonly shape: string;
  /** This promise resolves when the call is over, or will never be made. */
  readonly ended: Promise<void>;
  /** A retired connection takes no more requests, and ends once those it has are answered. */
  retired = false;
  pendingBytes = 0;
  /** A sent request has waited for an answer since this time. It is Infinity while none waits. */
  silentSince = Infinity;

  private readonly channels: Channels;
  private readonly stream: string;
  private readonly onAnswer: (waitedMs: number) => void;
  private readonly pending: Pending[] = [];
  private readonly createdAt = performance.now();
  private channel: GrpcChannel | undefined;
  private call: GrpcCall | undefined;
  private isFirstRequest = true;
  private idleTimer: NodeJS.Timeout | undefined;
  private markEnded = (): void => {};

  constructor(channels: Channels, stream: string, shape: string, onAnswer: (waitedMs: number) => void) {
    this.channels = channels;
    this.stream = stream;
    this.shape = shape;
    this.onAnswer = onAnswer;
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
  }

  get idle(): boolean {
    return this.pending.length === 0;
  }

  /** Makes the call, and sends the requests that have waited for it. */
  async start(): Promise<void> {
    try {
      const metadata = this.idle ? undefined : await this.channels.metadata('write_stream', this.stream);
      if (!metadata || this.idle) return this.finish(GIVEN_UP);
      this.channel = this.channels.choose();
      this.call = this.channel.call(
        { ...metadata, ':path': APPEND_ROWS.path },
        {
          onMessage: (message) => this.answer(answerOf(APPEND_ROWS.deserialize(message))),
          onEnd: (status) => this.finish(status.code === 'OK' ? UNANSWERED : failureOfCall(status)),
        },
      );
      for (const pending of this.pending) this.write(this.call, pending);
    } catch (error) {
      for (const { reject } of this.pending.splice(0)) reject(error);
      this.finish(GIVEN_UP);
    }
  }

  /** Rejects only if the request was never sent. */
  append(rows: Rows, offset: number | undefined): Promise<AppendAnswer> {
    const request = appendRequest(rows, offset, this.isFirstRequest ? this.stream : undefined);
    this.isFirstRequest = false;
    clearTimeout(this.idleTimer);
    return new Promise((resolve, reject) => {
      const pending = { request, resolve, reject };
      this.pending.push(pending);
      this.pendingBytes += sizeOf(request);
      if (this.call) this.write(this.call, pending);
    });
  }

  retire(): void {
    this.retired = true;
    if (!this.idle || !this.call) return;
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(() => this.cancel(GIVEN_UP), CLOSING_MS).unref();
    this.call.end();
  }

  /** Fails all pending requests, sent or not. */
  cancel(failure: Failure): void {
    this.retired = true;
    while (!this.idle) this.settle({ failure });
    this.call?.finish(failure);
  }

  private write(call: GrpcCall, pending: Pending): void {
    pending.timer = setTimeout(() => this.cancel(this.channels.timedOut()), this.channels.timeouts.requestMs);
    this.silentSince = Math.min(this.silentSince, performance.now());
    call.write(pending.request);
  }

  private settle(answer: AppendAnswer): void {
    const oldest = this.pending.shift();
    this.silentSince = this.idle ? Infinity : performance.now();
    if (!oldest) return;
    clearTimeout(oldest.timer);
    this.pendingBytes -= sizeOf(oldest.request);
    oldest.resolve(answer);
  }

  private answer(answer: AppendAnswer): void {
    const waitedMs = performance.now() - this.silentSince;
    this.settle(answer);
    if (this.retired || this.channel!.goingAway || ('failure' in answer && this.mayBeAtFault(answer.failure)))
      this.retire();
    else if (this.idle) this.idleTimer = setTimeout(() => this.retire(), IDLE_MS).unref();
    this.onAnswer(waitedMs);
  }

  /**
   * A call can be stuck on an overloaded server, or with an old view of the table. A fresh call outlasts a refusal
   * that may be about a row, since bisecting brings many of those in quick succession.
   */
  private mayBeAtFault({ code, storageCode, rowErrors }: Failure): boolean {
    if (rowErrors?.length) return false;
    const isFresh = performance.now() - this.createdAt < FRESH_MS;
    return !(isFresh && code === 'INVALID_ARGUMENT' && storageCode === undefined);
  }

  /** A refusal that ends the call is about the oldest request. The fate of those behind it is unknown. */
  private finish(failure: Failure): void {
    this.retired = true;
    this.call = undefined;
    clearTimeout(this.idleTimer);
    this.settle({ failure });
    while (!this.idle) this.settle({ failure: failure.code === 'INVALID_ARGUMENT' ? UNANSWERED : failure });
    this.markEnded();
  }
}
