// Many paths form one tree, so that a single walk through a document serves them all. A node stands for the paths that
// lead through one value. Nodes are made when a message first reaches them.
import { type Step, WILDCARD } from '../../../crds/json-path.ts';
import { Keys } from '../scan/keys.ts';

/** This step takes each key that passes a test. In a drop or a hash it also enters arrays, as a dotted name does. */
export type ColumnStep = (key: string) => boolean;

export interface Path {
  readonly steps: readonly (Step | ColumnStep)[];
  /** `read` is `find` for a value that goes into a column, and so is not unknown. */
  readonly purpose: 'find' | 'read' | 'drop' | 'hash';
  /** A hash uses the HMAC key of this column. */
  readonly column?: string;
  /** A drop has its steps here as the spec spells them. */
  readonly spelled?: readonly Step[];
}

interface Progress {
  readonly id: number;
  readonly path: Path;
  readonly taken: number;
  /** A drop says here how the key of its last step was spelled, unless that step was no name. */
  readonly spelling?: 'exact' | 'other' | undefined;
}

const nextStep = ({ path, taken }: Progress): Path['steps'][number] | undefined => path.steps[taken];
const isSearch = ({ path }: Progress): boolean => path.purpose === 'find' || path.purpose === 'read';

function spellingOf({ path, taken }: Progress, key: string | undefined): Progress['spelling'] {
  const name = path.spelled?.[taken];
  if (typeof name !== 'string') return undefined;
  return name === key ? 'exact' : 'other';
}

let nodeCount = 0;

export class PathNode {
  readonly hashSeed = nodeCount++;
  /** The searches that end here have these positions among all paths. */
  readonly found: readonly number[];
  readonly findsBelow: boolean;
  readonly editsBelow: boolean;
  /** This is true if the value is hashed, or something inside it is dropped or hashed. */
  readonly isEdited: boolean;
  readonly isDropped: boolean;
  /** The next four pass on to every node below this one. */
  readonly isInDropped: boolean;
  /** This is false if the only drops that take the value spell its key in another way. */
  readonly isInExactlyDropped: boolean;
  readonly isRead: boolean;
  readonly hashedAs: string | undefined;
  /** This is true if the value is read, and the value around it is not. */
  readonly beginsRead: boolean;
  /** The drops with these positions name this node's key as it is spelled. */
  readonly exactDrops: readonly number[];
  /** These drops take the key in another spelling, and no drop or `from` names it exactly. */
  readonly looseDrops: readonly number[];
  /** This is true if `element` needs the array's length. */
  readonly countsFromEnd: boolean;
  private readonly open: readonly Progress[];
  private readonly indexes: ReadonlySet<number>;
  private readonly byPaths = new Map<string, PathNode>();
  private otherElement: PathNode | undefined;

  static of(paths: readonly Path[]): PathNode {
    return new PathNode(paths.map((path, id) => ({ id, path, taken: 0 })));
  }

  private constructor(all: readonly Progress[], parent?: PathNode) {
    const ended = all.filter((each) => nextStep(each) === undefined);
    const ending = (purpose: Path['purpose']): Path | undefined =>
      ended.find(({ path }) => path.purpose === purpose)?.path;
    this.open = all.filter((each) => nextStep(each) !== undefined);
    this.found = ended.filter(isSearch).map(({ id }) => id);
    this.findsBelow = this.open.some(isSearch);
    this.editsBelow = !this.open.every(isSearch);
    this.isDropped = ending('drop') !== undefined;
    this.isInDropped = this.isDropped || parent?.isInDropped === true;
    this.isInExactlyDropped =
      ended.some(({ path, spelling }) => path.purpose === 'drop' && spelling !== 'other') ||
      parent?.isInExactlyDropped === true;
    this.beginsRead = ending('read') !== undefined && !parent?.isRead;
    this.isRead = this.beginsRead || parent?.isRead === true;
    this.hashedAs = ending('hash')?.column ?? parent?.hashedAs;
    this.isEdited = this.editsBelow || this.hashedAs !== undefined;
    const spelled = (how: Progress['spelling']): number[] =>
      all.filter(({ spelling }) => spelling === how).map(({ id }) => id);
    this.exactDrops = spelled('exact');
    const isNamed = this.exactDrops.length > 0 || all.some(({ path }) => path.purpose === 'read');
    this.looseDrops = isNamed ? [] : spelled('other');
    this.indexes = new Set(this.open.map(nextStep).filter((step) => typeof step === 'number'));
    this.countsFromEnd = [...this.indexes].some((index) => index < 0);
  }

  member(key: string): PathNode {
    return this.child(
      (step) => step === WILDCARD || step === key || (typeof step === 'function' && step(key)),
      key,
    );
  }

  element(index: number, length: number): PathNode {
    const isNamed = this.indexes.size > 0 && (this.indexes.has(index) || this.indexes.has(index - length));
    if (isNamed) return this.child((step) => step === WILDCARD || step === index || step === index - length);
    return (this.otherElement ??= this.child((step) => step === WILDCARD));
  }

  /** An element of an array has no key. */
  private child(takes: (step: ReturnType<typeof nextStep>) => boolean, key?: string): PathNode {
    const paths = this.open.flatMap((each): Progress | [] => {
      if (takes(nextStep(each))) return { ...each, taken: each.taken + 1, spelling: spellingOf(each, key) };
      const entersArray = key === undefined && typeof nextStep(each) === 'function' && !isSearch(each);
      return entersArray ? { ...each, spelling: undefined } : [];
    });
    const name = paths.map(({ id, taken, spelling }) => `${id}:${taken}:${spelling}`).join();
    if (!this.byPaths.has(name)) this.byPaths.set(name, new PathNode(paths, this));
    return this.byPaths.get(name)!;
  }
}

export const NO_PATHS = PathNode.of([]);
const EXPECTED_KEYS = 2048;

/** All trees share this cache of `PathNode.member`, so that its memory does not grow with the number of tables. */
export const pathKeys = new Keys(NO_PATHS, EXPECTED_KEYS, (node, name) => node.member(name));
