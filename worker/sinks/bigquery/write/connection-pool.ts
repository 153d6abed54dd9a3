// The pool keeps AppendRows calls open for reuse, and never more of them than the spec allows.
import { Semaphore } from '../../../runtime/semaphore.ts';
import type { Rows } from './append-request.ts';
import { type Channels, GIVEN_UP } from './channels.ts';
import { type AppendAnswer, Connection } from './connection.ts';

/** One call carries about 10 MB a second, so a table whose calls all have this much to do gets another. */
const BUSY_BYTES = 2 * 1024 * 1024;
const MIN_SILENCE_MS = 1000;
const EVICTED = 'No answer came, and another table needed the connection. See bigquery.maxConnections.';

export class ConnectionPool {
  private readonly channels: Channels;
  private readonly limit: number;
  private readonly slots: Semaphore;
  /** The least recently used connection comes first. Those that wait for a slot are included. */
  private readonly all = new Set<Connection>();
  private readonly byStream = new Map<string, Set<Connection>>();
  /**
   * A call may be silent for this long while others wait for its slot. The limit grows with each eviction and follows
   * the time that answers take, so that calls on a slow link do not evict each other for ever.
   */
  private maxSilenceMs = MIN_SILENCE_MS;
  private evictionTimer: NodeJS.Timeout | undefined;

  constructor(channels: Channels, limit: number) {
    this.channels = channels;
    this.limit = limit;
    this.slots = new Semaphore(limit);
  }

  /** A created stream has one connection at a time. A default stream gets more while half of the pool is free. */
  append(stream: string, rows: Rows, offset?: number): Promise<AppendAnswer> {
    const isDefault = stream.endsWith('/_default');
    const others = [...(this.byStream.get(stream) ?? [])];
    const [best] = others
      .filter(({ retired, shape }) => !retired && shape === rows.shape)
      .sort((a, b) => a.pendingBytes - b.pendingBytes);
    const reuse = best && (!isDefault || best.pendingBytes < BUSY_BYTES || this.all.size >= this.limit / 2);
    const connection = reuse ? best : this.connect(stream, rows.shape, isDefault ? [] : others);
    this.all.delete(connection);
    this.all.add(connection);
    const answer = connection.append(rows, offset);
    this.makeRoom();
    return answer;
  }

  cancelAll(): void {
    for (const connection of this.all) connection.cancel(GIVEN_UP);
  }

  private connect(stream: string, shape: string, replaced: readonly Connection[]): Connection {
    const connection = new Connection(this.channels, stream, shape, (waitedMs) => {
      this.maxSilenceMs = Math.max(MIN_SILENCE_MS, 4 * waitedMs, this.maxSilenceMs / 2);
      this.makeRoom();
    });
    const siblings = (this.byStream.get(stream) ?? new Set()).add(connection);
    this.byStream.set(stream, siblings);
    for (const old of replaced) old.retire();
    void Promise.all(replaced.map(({ ended }) => ended)).then(() =>
      this.slots.run(async () => {
        await connection.start();
        await connection.ended;
        this.all.delete(connection);
        siblings.delete(connection);
        if (siblings.size === 0) this.byStream.delete(stream);
      }),
    );
    return connection;
  }

  private makeRoom(): void {
    if (this.all.size <= this.limit) return;
    const wanted = [...this.all].filter(({ retired }) => !retired);
    const excess = Math.max(0, wanted.length - this.limit);
    for (const connection of wanted.filter(({ idle }) => idle).slice(0, excess)) connection.retire();
    if (!this.evictionTimer) this.evictionTimer = setTimeout(() => this.evict(), MIN_SILENCE_MS).unref();
  }

  /** Frees slots for the connections that still wait: silent calls are cancelled, and busy ones end their turn. */
  private evict(): void {
    const deadline = performance.now() - this.maxSilenceMs;
    const evicted = [...this.all]
      .filter(({ silentSince }) => silentSince < Infinity)
      .sort((a, b) => a.silentSince - b.silentSince)
      .slice(0, Math.max(0, this.all.size - this.limit));
    if (evicted.some(({ silentSince }) => silentSince < deadline)) this.maxSilenceMs *= 2;
    for (const connection of evicted) {
      if (connection.silentSince < deadline)
        connection.cancel({ code: 'DEADLINE_EXCEEDED', errorText: EVICTED });
      else connection.retire();
    }
    this.evictionTimer = undefined;
    this.makeRoom();
  }
}
