// Many paths as one tree, so that a single walk through a document serves them all. A node stands for the paths that
// lead through one value. Nodes are made when a message first reaches them.
import { type Step, WILDCARD } from '../../../crds/json-path.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { memory } from '../cells/memory.ts';
import { skipPlain, stringAt } from '../scan/json.ts';

const { view } = memory;

const { QUOTE } = ASCII;
const REMEMBERED_KEYS = 256;
const REMEMBERED_KEY_LENGTH = 100;

/** A step that takes keys as a column's name does, and passes through arrays as a dotted name does. */
export type ColumnStep = (key: string) => boolean;

export interface Path {
  readonly steps: readonly (Step | ColumnStep)[];
  /** `read` is `find` for a value that goes into a column, and so is not unknown. */
  readonly purpose: 'find' | 'read' | 'drop' | 'hash';
  /** Of a hash: the column whose key is used. */
  readonly column?: string;
}

/** A path, and how many of its steps have been taken. */
interface Progress {
  readonly id: number;
  readonly path: Path;
  readonly taken: number;
}

const nextStep = ({ path, taken }: Progress): Path['steps'][number] | undefined => path.steps[taken];
const isSearch = ({ path }: Progress): boolean => path.purpose === 'find' || path.purpose === 'read';

/** Whether the text between `start` and `end` is these bytes. */
export function hasBytes(start: number, end: number, text: Uint8Array): boolean {
  if (end - start !== text.length) return false;
  for (let at = 0; at < text.length; at++) if (view.getUint8(start + at) !== text[at]) return false;
  return true;
}

export class PathNode {
  /** The positions, among all paths, of the searches that end here. */
  readonly found: readonly number[];
  readonly findsBelow: boolean;
  readonly editsBelow: boolean;
  readonly isDropped: boolean;
  /** These three hold for all that is inside such a value too. */
  readonly isInDropped: boolean;
  readonly isRead: boolean;
  readonly hashedAs: string | undefined;
  /** Whether it is read, and what is around it is not. */
  readonly beginsRead: boolean;
  /** Whether `element` needs the array's length. */
  readonly countsFromEnd: boolean;
  private readonly open: readonly Progress[];
  private readonly names: { readonly name: string; readonly bytes: Buffer; node: PathNode | undefined }[];
  private readonly indexes: ReadonlySet<number>;
  private readonly columnSteps: readonly ColumnStep[];
  private readonly byKey = new Map<string, PathNode>();
  private readonly byPaths = new Map<string, PathNode>();
  private otherMember: PathNode | undefined;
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
    this.beginsRead = ending('read') !== undefined && !parent?.isRead;
    this.isRead = this.beginsRead || parent?.isRead === true;
    this.hashedAs = ending('hash')?.column ?? parent?.hashedAs;
    const steps = [...new Set(this.open.map(nextStep))];
    this.names = steps
      .filter((step) => typeof step === 'string')
      .map((name) => ({ name, bytes: Buffer.from(name), node: undefined }));
    this.indexes = new Set(steps.filter((step) => typeof step === 'number'));
    this.countsFromEnd = [...this.indexes].some((index) => index < 0);
    this.columnSteps = steps.filter((step) => typeof step === 'function');
  }

  /** The node of the member whose checked key begins at `key`. */
  member(key: number): PathNode {
    const end = skipPlain(key + 1);
    if (view.getUint8(end) !== QUOTE || this.columnSteps.length > 0) return this.memberByText(stringAt(key));
    const { names } = this;
    for (let at = 0; at < names.length; at++) {
      const known = names[at]!;
      if (hasBytes(key + 1, end, known.bytes)) return (known.node ??= this.memberByText(known.name));
    }
    return (this.otherMember ??= this.child((step) => step === WILDCARD));
  }

  element(index: number, length: number): PathNode {
    const isNamed = this.indexes.size > 0 && (this.indexes.has(index) || this.indexes.has(index - length));
    if (isNamed)
      return this.child((step) => step === WILDCARD || step === index || step === index - length, true);
    return (this.otherElement ??= this.child((step) => step === WILDCARD, true));
  }

  private memberByText(key: string): PathNode {
    const node =
      this.byKey.get(key) ??
      this.child((step) => step === WILDCARD || step === key || (typeof step === 'function' && step(key)));
    if (this.byKey.size < REMEMBERED_KEYS && key.length <= REMEMBERED_KEY_LENGTH) this.byKey.set(key, node);
    return node;
  }

  private child(takes: (step: ReturnType<typeof nextStep>) => boolean, isElement = false): PathNode {
    const paths = this.open.flatMap((each) => {
      if (takes(nextStep(each))) return { ...each, taken: each.taken + 1 };
      return isElement && typeof nextStep(each) === 'function' ? each : [];
    });
    const name = paths.map(({ id, taken }) => `${id}:${taken}`).join();
    if (!this.byPaths.has(name)) this.byPaths.set(name, new PathNode(paths, this));
    return this.byPaths.get(name)!;
  }
}
