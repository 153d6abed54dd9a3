// A GrpcCall runs on an HTTP/2 stream. Unlike grpc-js, it hands a message's parts to the socket without copying them.
import { type ClientHttp2Stream, constants, type IncomingHttpHeaders } from 'node:http2';
import { unescape } from 'node:querystring';
import { messageOf } from '../runtime/fault.ts';

/** The index of each name is its number. */
export const CODE_NAMES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

export type CodeName = (typeof CODE_NAMES)[number];

export interface CallStatus {
  readonly code: CodeName;
  readonly errorText: string;
  readonly trailers?: IncomingHttpHeaders;
}

export interface CallListener {
  /** If this callback throws, the call ends as INTERNAL. */
  readonly onMessage: (message: Buffer) => void;
  /** This callback runs once, after the last message. */
  readonly onEnd: (status: CallStatus) => void;
}

/** A message begins with a compression flag and its length in four bytes. */
const PREFIX_BYTES = 5;
const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

export function sizeOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, { length }) => sum + length, 0);
}

function statusIn(trailers: IncomingHttpHeaders): CallStatus | undefined {
  const { 'grpc-status': number, 'grpc-message': errorText = '' } = trailers;
  if (number === undefined) return undefined;
  return { code: CODE_NAMES[Number(number)] ?? 'UNKNOWN', errorText: unescape(String(errorText)), trailers };
}

export class GrpcCall {
  private readonly listener: CallListener;
  private stream: ClientHttp2Stream | undefined;
  private readonly unsent: Uint8Array[] = [];
  private received: Buffer = Buffer.alloc(0);
  private isHalfClosed = false;
  private isOver = false;

  /** Messages that are written before `stream` resolves wait for it. */
  constructor(stream: Promise<ClientHttp2Stream>, listener: CallListener) {
    this.listener = listener;
    stream.then(
      (opened) => this.attach(opened),
      (error: unknown) => this.finish({ code: 'UNAVAILABLE', errorText: messageOf(error) }),
    );
  }

  write(parts: readonly Uint8Array[]): void {
    const prefix = Buffer.alloc(PREFIX_BYTES);
    prefix.writeUInt32BE(sizeOf(parts), 1);
    this.unsent.push(prefix, ...parts);
    this.flush();
  }

  /** Tells the server that no more messages follow. */
  end(): void {
    this.isHalfClosed = true;
    this.flush();
  }

  /** Ends the call at once with this status, unless it is over already. */
  finish(status: CallStatus): void {
    if (this.isOver) return;
    this.isOver = true;
    // Servers limit how often a client may reset a stream, so a call that the server has ended is closed in order.
    if (status.trailers && this.stream?.writableLength === 0) this.stream.end();
    else this.stream?.close(constants.NGHTTP2_CANCEL);
    this.listener.onEnd(status);
  }

  private flush(): void {
    const { stream } = this;
    if (!stream?.writable) return;
    stream.cork();
    for (const part of this.unsent.splice(0)) stream.write(part);
    stream.uncork();
    if (this.isHalfClosed) stream.end();
  }

  private attach(stream: ClientHttp2Stream): void {
    let status: CallStatus = {
      code: 'UNAVAILABLE',
      errorText: 'The connection ended before the answer came.',
    };
    this.stream = stream
      .on('response', (headers) => {
        const { ':status': httpStatus, 'content-type': type } = headers;
        // An answer that is not gRPC comes from a proxy or a load balancer, and says nothing about the rows.
        if (httpStatus !== 200 || !type?.startsWith('application/grpc'))
          this.finish({ code: 'UNAVAILABLE', errorText: `The answer is HTTP ${httpStatus}, and not gRPC.` });
        status = statusIn(headers) ?? status;
      })
      .on('trailers', (trailers) => (status = statusIn(trailers) ?? status))
      .on('data', (chunk: Buffer) => this.receive(chunk))
      .on(
        'error',
        ({ message }: Error) => (status = status.trailers ? status : { ...status, errorText: message }),
      )
      .on('end', () => this.finish(status))
      .on('close', () => this.finish(status));
    if (this.isOver) stream.close(constants.NGHTTP2_CANCEL);
    else this.flush();
  }

  private receive(chunk: Buffer): void {
    this.received = Buffer.concat([this.received, chunk]);
    try {
      while (!this.isOver && this.received.length >= PREFIX_BYTES) {
        const end = PREFIX_BYTES + this.received.readUInt32BE(1);
        if (this.received[0] !== 0 || end > MAX_ANSWER_BYTES)
          throw new Error('it is compressed or too large');
        if (this.received.length < end) return;
        this.listener.onMessage(this.received.subarray(PREFIX_BYTES, end));
        this.received = this.received.subarray(end);
      }
    } catch (error) {
      this.finish({ code: 'INTERNAL', errorText: `The answer cannot be read: ${messageOf(error)}` });
    }
  }
}
