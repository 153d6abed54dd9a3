// A pipeline in a process of its own, whose cost is read from Linux's /proc. Between its turns it is paused, so that
// several can read one topic, and each finds a full backlog.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Topic } from './broker.ts';
import { rounded, until } from './measure.ts';

const TICKS_A_SECOND = 100;
const THIS_CHECKOUT = join(import.meta.dirname, '..');

export interface Program {
  readonly command: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly input: string;
}

// A paused process would outlive the benchmark, since it acts on no other signal.
const children = new Set<ChildProcess>();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

export class Contender {
  readonly name: string;
  readonly topic: Topic;
  readonly program: Program;
  /** How many of the topic's messages it has delivered. */
  readonly delivered: () => number | Promise<number>;
  private readonly child: ChildProcess;

  constructor(name: string, topic: Topic, program: Program, delivered?: Contender['delivered']) {
    const [file = '', ...args] = program.command;
    this.name = name;
    this.topic = topic;
    this.program = program;
    this.delivered = delivered ?? (() => topic.committedBy(name));
    this.child = spawn(file, args, {
      // After a pause a worker reports its servers as slow.
      env: { SLUICE_LOG_LEVEL: 'fatal', ...process.env, ...program.env },
      stdio: ['pipe', 2, 2],
    });
    this.child.stdin!.end(program.input);
    children.add(this.child);
  }

  /** User and system time, of all its threads. */
  get cpuSeconds(): number {
    const [user, system] = this.proc('stat').split(') ')[1]!.split(' ').slice(11, 13);
    return (Number(user) + Number(system)) / TICKS_A_SECOND;
  }

  get peakRssMb(): number {
    return this.megabytes('VmHWM');
  }

  get rssMb(): number {
    return this.megabytes('VmRSS');
  }

  resume(): void {
    this.child.kill('SIGCONT');
  }

  /** Lets it run until it has delivered so many messages. */
  async reach(messages = this.topic.sent): Promise<void> {
    this.resume();
    await until(`${this.name} to deliver ${messages} messages`, async () => {
      this.checkAlive();
      return (await this.delivered()) >= messages;
    });
  }

  /** Lets it work off the topic's backlog, pauses it, and gives its rows per CPU second. */
  async turn(): Promise<number> {
    const backlog = this.topic.sent - (await this.delivered());
    const before = this.cpuSeconds;
    await this.reach();
    this.child.kill('SIGSTOP');
    return backlog / (this.cpuSeconds - before);
  }

  async stop(): Promise<void> {
    const exited = once(this.child, 'exit');
    if (this.child.kill('SIGKILL')) await exited;
    children.delete(this.child);
  }

  private megabytes(key: string): number {
    return rounded((Number(new RegExp(`${key}:\\s*(\\d+)`).exec(this.proc('status'))?.[1]) * 1024) / 1e6);
  }

  private checkAlive(): void {
    const end = this.child.exitCode ?? this.child.signalCode;
    if (end !== null) throw new Error(`${this.name} ended with ${end}. SLUICE_LOG_LEVEL=info shows its log.`);
  }

  private proc(file: string): string {
    this.checkAlive();
    return readFileSync(`/proc/${this.child.pid}/${file}`, 'utf8');
  }
}

export interface Setup {
  readonly kind: string;
  readonly spec: object;
  /** In place of the broker's own address. */
  readonly iggyUrl?: string | undefined;
  readonly secrets?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  readonly configMaps?: Setup['secrets'];
  readonly env?: Program['env'];
  readonly checkout?: string | undefined;
}

/** The `sluice` command of a checkout, as it is built for the image. */
export function sluiceCommand(checkout = THIS_CHECKOUT): string[] {
  return [process.execPath, join(checkout, 'dist/cli/main.js')];
}

/** `sluice run`, with the default for every setting that the setup leaves out. */
export function sluiceRun(consumer: string, { broker, name }: Topic, setup: Setup): Program {
  const iggy = {
    url: setup.iggyUrl ?? broker.url,
    credentialsSecretRef: { name: 'iggy' },
    stream: broker.stream,
    ...(setup.kind !== 'BigQuerySource' && { topics: [name], consumer }),
  };
  const objects = (kind: string, key: string, byName: Setup['secrets'] = {}): object[] =>
    Object.entries(byName).map(([name, data]) => ({
      apiVersion: 'v1',
      kind,
      metadata: { name },
      [key]: data,
    }));
  const documents = [
    {
      apiVersion: 'sluice.dev/v1alpha1',
      kind: setup.kind,
      metadata: { name: 'bench' },
      spec: { iggy, ...setup.spec },
    },
    ...objects('Secret', 'stringData', { iggy: broker.credentials, ...setup.secrets }),
    ...objects('ConfigMap', 'data', setup.configMaps),
  ];
  return {
    command: [...sluiceCommand(setup.checkout), 'run', '-f', '-', '--listen', '127.0.0.1:0'],
    env: setup.env,
    input: documents.map((document) => JSON.stringify(document)).join('\n---\n'),
  };
}
