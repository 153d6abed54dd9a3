// What is wrong right now. Each part of the worker posts under a key of its own and takes the post down again.
import type { Logger } from 'pino';
import type { Reason } from '../../crds/reasons.ts';
import type { Problem } from '../../crds/report.ts';
import type { PartitionName } from '../iggy/client.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Board } from '../runtime/tasks.ts';

type Severity = Problem['severity'];

export interface Finding {
  readonly reason: Reason;
  readonly message: string;
}

interface Post {
  readonly problems: readonly Problem[];
  readonly until: number;
  readonly held: readonly PartitionName[];
}

const LOG_LEVELS = { error: 'error', warning: 'warn', notice: 'info' } as const;
const GRAVEST_FIRST: readonly Severity[] = ['error', 'warning', 'notice'];
const MAX_LISTED = 20;
const MAX_NAMED_PARTITIONS = 10;

/** How long the status mentions something that happened once. */
export const EVENT_MS = 15 * 60_000;

function identity({ reason, message }: Problem): string {
  return `${reason} ${message}`;
}

function withPartitions(problem: Problem, held: ReadonlySet<PartitionName>): Problem {
  if (held.size === 0) return problem;
  const names = [...held].map(({ topic, partition }) => `${topic}/${partition}`);
  const named = names.sort((a, b) => a.length - b.length || (a < b ? -1 : 1)).slice(0, MAX_NAMED_PARTITIONS);
  const others = names.length > named.length ? ` and ${names.length - named.length} more` : '';
  return { ...problem, message: `Holding ${named.join(', ')}${others}: ${problem.message}` };
}

export class Problems implements Board {
  private readonly posts = new Map<unknown, Post>();
  private readonly log: Logger;
  private readonly clock: Clock;

  constructor(log: Logger, clock: Clock) {
    this.log = log;
    this.clock = clock;
  }

  /** Replaces what stands under the key. Something that happened, rather than lasts, is posted `forMs`. */
  post(key: unknown, severity: Severity, findings: readonly Finding[], forMs = Infinity): void {
    this.replace(key, severity, findings, { until: this.clock.now() + forMs, held: [] });
  }

  /** Says that the problem is over. */
  clear(key: unknown): void {
    const reasons = new Set(this.posts.get(key)?.problems.map(({ reason }) => reason));
    if (!this.posts.delete(key)) return;
    for (const { problems } of this.current()) for (const { reason } of problems) reasons.delete(reason);
    for (const reason of reasons) this.log.info({ reason }, 'Resolved');
  }

  /** Takes down the post of work that has stopped, and so cannot know whether its problem is over. */
  withdraw(key: unknown): void {
    this.posts.delete(key);
  }

  /** A board for problems that hold these partitions, which the status then names. */
  holding(partitions: () => readonly PartitionName[]): Board {
    return {
      post: (key, severity, faults) =>
        this.replace(key, severity, faults, { until: Infinity, held: partitions() }),
      clear: (key) => this.clear(key),
      withdraw: (key) => this.withdraw(key),
    };
  }

  /** Each partition that a problem holds, with that problem's reason. */
  heldPartitions(): Map<PartitionName, string> {
    return new Map(
      this.current().flatMap(({ held, problems }) =>
        held.map((name) => [name, problems[0]!.reason] as const),
      ),
    );
  }

  list(): Problem[] {
    const rank = (problem: Problem): number => GRAVEST_FIRST.indexOf(problem.severity);
    const distinct = new Map<string, { problem: Problem; held: Set<PartitionName> }>();
    for (const { problems, held } of this.current()) {
      for (const problem of problems) {
        const entry = distinct.get(identity(problem)) ?? { problem, held: new Set() };
        distinct.set(identity(problem), entry);
        if (rank(problem) < rank(entry.problem)) entry.problem = problem;
        for (const partition of held) entry.held.add(partition);
      }
    }
    return [...distinct.values()]
      .sort(
        (a, b) => rank(a.problem) - rank(b.problem) || (identity(a.problem) < identity(b.problem) ? -1 : 1),
      )
      .slice(0, MAX_LISTED)
      .map(({ problem, held }) => withPartitions(problem, held));
  }

  private replace(
    key: unknown,
    severity: Severity,
    findings: readonly Finding[],
    post: Omit<Post, 'problems'>,
  ): void {
    if (findings.length === 0) return this.clear(key);
    const problems = findings.map(({ reason, message }) => ({ severity, reason, message }));
    const posts = this.current();
    const isKnown = ({ reason, message }: Finding): boolean =>
      posts.some((each) =>
        each.problems.some((known) => known.message === message && known.reason === reason),
      );
    for (const { reason, message } of findings.filter((finding) => !isKnown(finding)))
      this.log[LOG_LEVELS[severity]]({ reason }, message);
    this.posts.set(key, { ...post, problems });
  }

  private current(): Post[] {
    const now = this.clock.now();
    for (const [key, { until }] of this.posts) if (until <= now) this.posts.delete(key);
    return [...this.posts.values()];
  }
}
