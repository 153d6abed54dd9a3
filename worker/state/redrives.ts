// A redrive or a discard is a record that says how far the dead-letter topic is to be read. The sink's first worker
// then reads it up to there as one more partition, with the same guarantees as any other. All letters behind it are
// done with, so their storage can go.
import { randomUUID } from 'node:crypto';
import { consumerName, deadLetterTopic } from '../../crds/names.ts';
import type { Sink } from '../../crds/resources.ts';
import { MOST_REQUEST_IDS } from '../../crds/workload.ts';
import { type IggyClient, type PartitionName, unlessNotFound } from '../iggy/client.ts';
import { Fault } from '../runtime/fault.ts';
import type { CheckpointState, Pass, Redrive } from './checkpoint-format.ts';
import type { CheckpointLog } from './checkpoint-log.ts';
import { redriveIndex, REMEMBERED_PASSES } from './checkpoint-state.ts';
import { newestMark, partitionInfo } from './cursor.ts';
import { type FoundLetter, findLetters } from './dead-letter-reader.ts';
import { EARLIEST, isAhead, type Mark, partitionKey } from './position.ts';
import { resume, type Resumption } from './resume.ts';
import { includes } from './runs.ts';

/** Where a sink keeps its progress in a partition. */
export interface Place {
  readonly source: PartitionName;
  /** The key in the checkpoints. */
  readonly key: string;
  /** The consumer whose offset is stored. */
  readonly consumer: string;
}

export type Selection = Partial<Omit<Pass, 'discards'>>;

function selects({ through, causes, since = 0 }: Selection, { part, mark }: FoundLetter): boolean {
  if (through && isAhead(mark, { after: through })) return false;
  return (causes?.includes(part.cause) ?? true) && !(Date.parse(part.rejectedAt) < since);
}

export class Redrives {
  private readonly iggy: IggyClient;
  private readonly checkpoints: CheckpointLog;
  private readonly source: PartitionName;
  private readonly consumer: string;
  private readonly owner: { readonly sink: string; topics: string[] };

  constructor(iggy: IggyClient, checkpoints: CheckpointLog, sink: Sink) {
    const { kind, metadata, spec } = sink;
    this.iggy = iggy;
    this.checkpoints = checkpoints;
    this.source = { ...deadLetterTopic(sink), partition: 0 };
    this.consumer = consumerName(sink);
    this.owner = { sink: `${kind}/${metadata.namespace}/${metadata.name}`, topics: spec.iggy.topics ?? [] };
  }

  /** A sink with a pattern must say which topics it has before it asks anything else. */
  noteTopics(topics: readonly string[]): void {
    this.owner.topics = [...topics];
  }

  /** What has been asked for as of the last read of the checkpoints, on which `place` depends too. */
  get asked(): Redrive | undefined {
    return this.checkpoints.state.redrives[this.index];
  }

  /** The id or the label of the latest redrive. */
  get latest(): string | undefined {
    return this.asked?.label ?? this.asked?.requests.at(-1);
  }

  /** The newest letter that any pass covers. */
  get through(): Mark | undefined {
    const marks = this.asked?.passes.map(({ through }) => through) ?? [];
    return marks.reduce((a, b) => (a && !isAhead(b, { after: a }) ? a : b), marks[0]);
  }

  /** The revision changes whenever letters may have stopped waiting. */
  get revision(): string {
    const { record } = this.checkpoints.state.partitions[this.place.key] ?? {};
    return `${record} ${this.asked?.passes.findLast(({ discards }) => discards)?.through.timestamp} ${this.asked?.passes.length}`;
  }

  /** Whether the checkpoints know all the sink's topics, by which other sinks tell that a letter is not theirs. */
  get isRegistered(): boolean {
    const known = new Set(this.asked?.topics);
    return this.owner.topics.every((topic) => known.has(topic));
  }

  get place(): Place {
    const { source, consumer, index } = this;
    if (index === 0) return { source, key: partitionKey(source), consumer };
    const key = JSON.stringify([source.stream, source.topic, source.partition, index]);
    return { source, key, consumer: `${index}.${consumer}`.slice(0, 255) };
  }

  async register(): Promise<void> {
    await this.checkpoints.append({ type: 'redrive', id: randomUUID(), ...this.owner });
  }

  async newest(): Promise<Mark | undefined> {
    const { iggy, source } = this;
    const partition = await partitionInfo(iggy, source).catch(unlessNotFound);
    return partition && newestMark(iggy, source, partition);
  }

  /**
   * Asks for a pass, by default over all the letters that there are now. The id `request` is remembered for good,
   * and a `label` only until the next redrive.
   */
  async request(request?: string, pass: Partial<Pass> & { label?: string } = {}): Promise<void> {
    await this.checkRoom(request);
    const through = pass.through ?? (await this.newest());
    await this.checkpoints.append({
      type: 'redrive',
      id: randomUUID(),
      ...this.owner,
      ...pass,
      through,
      request,
    });
  }

  /** The first pass that selects a letter decides. */
  fateOf(found: FoundLetter): 'redrive' | 'discard' | 'keep' {
    const pass = this.asked?.passes.find((each) => selects(each, found));
    return pass ? (pass.discards ? 'discard' : 'redrive') : 'keep';
  }

  /** Tells the sink's own topics from those of another sink with its consumer name. */
  ownership(): (topic: string) => boolean {
    const foreign = this.foreignTopics(this.checkpoints.state);
    return (topic) => !foreign.has(topic);
  }

  /** How far the passes have got. */
  async progress(): Promise<Resumption> {
    const { source, key, consumer } = this.place;
    const stored = await this.iggy.getOffset(consumer, source);
    return resume({
      last: this.checkpoints.state.partitions[key],
      startFrom: EARLIEST,
      storedOffset: stored === undefined ? undefined : Number(stored),
      storedMark: undefined,
      isGone: false,
    });
  }

  async isUnderWay(): Promise<boolean> {
    const { through } = this;
    if (!through) return false;
    const { position, pending } = await this.progress();
    return isAhead(through, position) || pending.length > 0;
  }

  /** Gives a test of whether a letter is the sink's, and has been neither redriven nor discarded. */
  async waitingTest(): Promise<(found: FoundLetter) => boolean> {
    const { position, pending } = await this.progress();
    const owns = this.ownership();
    return (found) =>
      (isAhead(found.mark, position) || includes(pending, Number(found.mark.offset))) &&
      owns(found.part.topic) &&
      this.fateOf(found) !== 'discard';
  }

  /** A missing topic has no letters. */
  async *waiting(selection: Selection = {}): AsyncGenerator<FoundLetter> {
    await this.checkpoints.read();
    const isWaiting = await this.waitingTest();
    try {
      for await (const found of findLetters(this.iggy, this.source, this.consumer))
        if (isWaiting(found) && selects(selection, found)) yield found;
    } catch (error) {
      unlessNotFound(error);
    }
  }

  /** Refuses a pass that the checkpoints could keep only by forgetting an id, or a pass that is not done. */
  private async checkRoom(request: string | undefined): Promise<void> {
    const { requests = [], passes = [] } = this.asked ?? {};
    if (request !== undefined && requests.length >= MOST_REQUEST_IDS) {
      const message = `This sink has had ${MOST_REQUEST_IDS} redrive ids, which is the limit. Redrive without one: kubectl sluice redrive.`;
      throw new Fault('RequestRefused', message);
    }
    const oldest = passes.at(-REMEMBERED_PASSES)?.through;
    if (!oldest) return;
    const { position, pending } = await this.progress();
    if (isAhead(oldest, position) || pending[0]! <= oldest.offset) {
      const message = `${REMEMBERED_PASSES} redrives and discards wait for the sink's first worker, which is the limit. Let it carry them out first.`;
      throw new Fault('RequestRefused', message);
    }
  }

  private get index(): number {
    return redriveIndex(this.checkpoints.state, this.owner);
  }

  private foreignTopics({ redrives }: CheckpointState): Set<string> {
    const { index } = this;
    const foreign = new Set(redrives.flatMap(({ topics }, at) => (at === index ? [] : topics)));
    for (const topic of this.owner.topics) foreign.delete(topic);
    return foreign;
  }
}
