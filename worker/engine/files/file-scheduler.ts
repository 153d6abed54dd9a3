// Decides which lanes may read into their drafts, and when a draft that is not full is closed. While the drafts take
// all the disk or memory that they may, messages wait in Iggy, and lanes take turns to read a whole file's worth.
import { Semaphore } from '../../runtime/semaphore.ts';
import { countOf } from '../../state/runs.ts';
import type { Lane, Part } from '../buffer/lane.ts';
import { type FileNeeds, LaneFiles } from './lane-files.ts';

const TICK_MS = 50;
/** Each upload has a claim in the checkpoints, and perhaps a second copy on disk. */
const MAX_UPLOADS = 8;
const MIN_TURNS = 2;
/** A lane that reads nothing for this long loses its turn. */
const IDLE_TURN_MS = 10_000;
/** Rejected messages leave holes among those in drafts. A checkpoint lists them, and has to fit one request to Iggy. */
const MAX_BOUNDS = 200_000;
/** Drafts take much memory only where their messages are scattered over many groups. */
const MAX_FOOTPRINT = 8 * 2 ** 20;

function backlogOf({ lane }: LaneFiles): number {
  return lane.isPaused ? 0 : lane.unread + countOf(lane.due);
}

export class FileScheduler {
  private readonly needs: FileNeeds;
  private readonly uploads: Semaphore;
  private readonly maxTurns: number;
  private readonly lanes = new Map<Lane, LaneFiles>();
  /** When each lane last appended, or was last kept from reading. */
  private readonly activeAt = new Map<LaneFiles, number>();
  private readonly turns = new Set<LaneFiles>();
  private isCrowded = false;
  private isTicking = false;

  constructor(needs: FileNeeds) {
    const { maxBytes, maxDiskBytes } = needs.store.rotation;
    this.needs = needs;
    this.uploads = new Semaphore(Math.min(needs.spec.batch.maxInFlight, MAX_UPLOADS));
    this.maxTurns = Math.max(MIN_TURNS, Math.min(Math.floor(maxDiskBytes / maxBytes), MAX_UPLOADS));
  }

  /** The messages of a lane must be added in turn. */
  async add(part: Part): Promise<void> {
    const files = this.filesOf(part.chunk.lane);
    await files.add(part);
    this.review(files);
  }

  resolveClaim(lane: Lane): Promise<void> {
    return this.filesOf(lane).resolveClaim();
  }

  private filesOf(lane: Lane): LaneFiles {
    const onChange = (event: 'grown' | 'gone'): void => {
      const files = this.filesOf(lane);
      this.activeAt.set(files, this.needs.clock.now());
      if (event === 'gone') this.turns.delete(files);
      this.gate(files);
      this.startTicking();
    };
    if (!this.lanes.has(lane))
      this.lanes.set(lane, new LaneFiles({ ...this.needs, uploads: this.uploads, onChange }, lane));
    return this.lanes.get(lane)!;
  }

  /** Drafts grow old with no other event. When the worker stops, all are closed. */
  private startTicking(): void {
    const { tasks } = this.needs;
    if (this.isTicking || tasks.stopping) return;
    this.isTicking = true;
    tasks.run(async () => {
      try {
        do await tasks.pause(TICK_MS);
        while (this.tick());
      } finally {
        this.isTicking = false;
        if (tasks.stopping) for (const files of this.lanes.values()) files.close();
      }
    });
  }

  /** Says whether any draft is left. */
  private tick(): boolean {
    const all = [...this.lanes.values()];
    const drafts = all.flatMap((files) => files.drafts);
    const bytes = drafts.reduce((sum, { draft }) => sum + draft.bytes, 0);
    const footprint = drafts.reduce((sum, contents) => sum + contents.footprint, 0);
    this.isCrowded = bytes >= this.needs.store.rotation.maxDiskBytes || footprint >= MAX_FOOTPRINT;
    if (this.isCrowded) this.giveTurns(all);
    else this.turns.clear();

    const drafting = all.filter(({ open }) => open);
    const bounds = drafting.reduce((sum, { lane }) => sum + lane.spooled.length, 0);
    for (const files of bounds > MAX_BOUNDS ? drafting : [])
      if (files.lane.spooled.length * drafting.length >= bounds) files.close();
    for (const files of all) this.review(files);
    return drafts.length > 0;
  }

  /** A turn goes to a lane whose draft and backlog would fill a file, or have waited long enough. */
  private giveTurns(all: readonly LaneFiles[]): void {
    const { maxBytes, maxMessages, maxAgeMs } = this.needs.store.rotation;
    const now = this.needs.clock.now();
    const waiting = all.filter((files) => {
      const backlog = backlogOf(files);
      if (backlog === 0 || files.closed.length > 0 || !files.hasRoom || this.turns.has(files)) return false;
      files.since ??= now;
      const count = backlog + (files.open?.count ?? 0);
      const isFull = count >= maxMessages || count * files.messageBytes >= maxBytes;
      return isFull || files.lane.trouble !== undefined || now - files.since >= maxAgeMs;
    });
    waiting.sort((a, b) => a.since! - b.since!);
    for (const files of waiting.slice(0, this.maxTurns - this.turns.size)) this.turns.add(files);
  }

  private review(files: LaneFiles): void {
    if (files.lane.isHeldBack) this.activeAt.set(files, this.needs.clock.now());
    if (this.isDue(files)) {
      files.close();
      if (files.closed.length === 0) this.turns.delete(files);
    }
    this.gate(files);
  }

  /** An old draft goes on growing while its lane works off a backlog. */
  private isDue(files: LaneFiles): boolean {
    const { tasks, store, clock } = this.needs;
    const { maxAgeMs } = store.rotation;
    const { lane, open, closed, since } = files;
    const now = clock.now();
    const hasEnded = (patienceMs: number): boolean =>
      backlogOf(files) === 0 || now - (this.activeAt.get(files) ?? now) >= patienceMs;
    if (tasks.stopping) return true;
    if (this.turns.has(files) && closed.length === 0) return hasEnded(IDLE_TURN_MS);
    if (!open) return false;
    // Only a file that is stored shows that the trouble is over.
    if (lane.trouble && closed.length === 0 && (lane.isPaused || lane.due.length === 0)) return true;
    return now - since! >= maxAgeMs && hasEnded(maxAgeMs);
  }

  private gate(files: LaneFiles): void {
    const { lane, hasRoom, closed } = files;
    const isHeldBack = !hasRoom || (this.isCrowded && !(this.turns.has(files) && closed.length === 0));
    if (isHeldBack === lane.isHeldBack) return;
    lane.isHeldBack = isHeldBack;
    lane.changes.notify();
  }
}
