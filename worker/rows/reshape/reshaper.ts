// A Reshaper turns a decoded message into the JSON of its rows, as the `rows` settings say. It knows no table.
import { parsePath, type Step, WILDCARD } from '../../../crds/json-path.ts';
import { type ColumnSpec, isAssigned, type RowsSpec } from '../../../crds/rows.ts';
import { headersJson, headerTextFinder } from '../../iggy/header-json.ts';
import { headerText, textHeader } from '../../iggy/headers.ts';
import type { Page } from '../../iggy/page.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { duplicate, placeText, type Span } from '../cells/field.ts';
import { enclose, writeComma } from '../cells/json-text.ts';
import { allocate, copy, Full } from '../cells/memory.ts';
import { Refusal } from '../cells/refusal.ts';
import type { KnownType } from '../evolve/columns.ts';
import { isContainer, skipByteOrderMark } from '../scan/json.ts';
import { isInside, sameColumnAs } from '../scan/names.ts';
import { conditionOf } from './condition.ts';
import { documentsOf, hasLines, linesOf } from './documents.ts';
import { Editor } from './editor.ts';
import { Finder, firstIndex, type Found, type Match, repeatedKey } from './finder.ts';
import { NO_PATHS, type Path } from './path-tree.ts';

const { OPEN_ARRAY } = ASCII;

export const MAX_ROWS = 100_000;
export const TOO_MANY_ROWS = new Full(`The message has more than the limit of ${MAX_ROWS} rows.`);
const ROW_IN_ANOTHER_SPELLING = new Refusal(
  'invalidValue',
  null,
  'A path of rows.drop would leave out a whole row at rows.root, but spells its key in another way. Spell the key as the message does, or remove the path.',
);
const NONE: readonly never[] = [];
const NOTHING_FOUND: Found = { matches: [], reads: [] };

export interface RowText extends Span {
  /** This has the row's own copy of the JSON value for each of the spec's assigned columns. */
  readonly values: readonly (Span | undefined)[];
  /** This has the start and the end of each part that a `from` reads, in rising order. */
  readonly reads: readonly number[];
  /** This is set for a database change. `known` is what the event's own schema says of the row. */
  readonly change?: {
    readonly isDelete: boolean;
    readonly sequence: Span;
    readonly known: KnownType | undefined;
  };
}

/** A search is a path of the spec, and `id` is its position among the finder's paths. */
interface Search {
  readonly id: number;
  readonly text: string;
  readonly isSingular: boolean;
}

/** An entry of rows.where searches for its path as it is spelled, and in every spelling. */
interface Condition {
  /** This is `loose` if the path has a wildcard, so that each value counts once towards the finder's limit. */
  readonly exact: Search;
  readonly loose: Search;
  readonly holds: (found: readonly Span[]) => boolean;
}

type Source = (found: Found, row: Span, page: Page, index: number) => Span | undefined;

function needsPaths(rows: RowsSpec): boolean {
  const { where, root, columns = [] } = rows;
  return Boolean(where?.length || root || columns.some((each) => each.from) || hidingPaths(rows).length);
}

export function reshapes(rows: RowsSpec): boolean {
  return hasLines(rows) || needsPaths(rows) || (rows.columns ?? []).some(isAssigned);
}

export function mayGiveSeveralRows(rows: RowsSpec): boolean {
  return hasLines(rows) || parsePath(rows.root ?? '$').includes(WILDCARD);
}

function valuesOf({ matches }: Found, search: Search): readonly Match[] {
  const values = matches[search.id] ?? NONE;
  if (values.length > 1 && search.isSingular) throw repeatedKey(search.text);
  return values;
}

function within(values: readonly Match[], { start, end }: Span): readonly Match[] {
  const indexAt = (address: number): number =>
    firstIndex(values.length, (at) => values[at]!.start >= address);
  return values.slice(indexAt(start), indexAt(end));
}

function arrayOf(values: readonly Span[]): Span {
  const start = allocate(values.reduce((sum, value) => sum + value.end - value.start + 1, 20));
  let end = start;
  for (const value of values) end = copy(value.start, value.end, writeComma(end));
  return { start, end: enclose(OPEN_ARRAY, start, end) };
}

/** Lets each name of a path take every key that could fill the same column, so that no other spelling gets through. */
function inAnySpelling(path: readonly Step[], rows: RowsSpec): Path['steps'] {
  return path.map((step) => (typeof step === 'string' ? sameColumnAs(step, rows) : step));
}

/** A column with no `from` takes the key of its name, in the row or in what a `from` gives a struct around it. */
function pathsOfColumn({ name, from }: ColumnSpec, { root = '$', columns = [] }: RowsSpec): Step[][] {
  if (from) return [parsePath(from)];
  const names = name.split('.');
  const inStructs = columns.flatMap((outer) =>
    outer.from && isInside(name, outer.name)
      ? [[...parsePath(outer.from), ...names.slice(outer.name.split('.').length)]]
      : [],
  );
  return [[...parsePath(root), ...names], ...inStructs];
}

function hidingPaths(rows: RowsSpec): Path[] {
  const { drop = [], columns = [] } = rows;
  const hashed = columns.filter(({ header, hmacSecretRef }) => hmacSecretRef && header === undefined);
  return [
    ...drop
      .map((path) => parsePath(path))
      .map((spelled): Path => ({ steps: inAnySpelling(spelled, rows), purpose: 'drop', spelled })),
    ...hashed.flatMap((column) =>
      pathsOfColumn(column, rows).map((steps): Path => ({
        steps: inAnySpelling(steps, rows),
        purpose: 'hash',
        column: column.name,
      })),
    ),
  ];
}

export class Reshaper {
  readonly editor = new Editor();
  /** This is true if the reshaper follows paths, and so checks each document's syntax. */
  readonly readsJson: boolean;
  private readonly rows: RowsSpec;
  private readonly paths: Path[] = [];
  private readonly finder: Finder | undefined;
  private readonly conditions: readonly Condition[];
  private readonly rootSteps: readonly Step[];
  /** These find the document, and then each step towards the root. */
  private readonly levels: readonly Search[];
  private readonly sources: readonly Source[];

  constructor(rows: RowsSpec) {
    const { where = [], root = '$', columns = [] } = rows;
    this.rows = rows;
    const steps = (this.rootSteps = parsePath(root));
    this.levels = [0, ...steps.map((_, at) => at + 1)].map((length) =>
      this.search(root, steps.slice(0, length)),
    );
    this.conditions = where.map((each) => {
      const loose = this.search(each.path, inAnySpelling(parsePath(each.path), rows));
      return { exact: loose.isSingular ? this.search(each.path) : loose, loose, holds: conditionOf(each) };
    });
    this.sources = columns.filter(isAssigned).map((column) => this.sourceOf(column));
    this.paths.push(...hidingPaths(rows));
    this.readsJson = needsPaths(rows);
    this.finder = this.readsJson ? new Finder(this.paths) : undefined;
  }

  /**
   * Offers `scan` the text of a message's only row as soon as that is certain to be stored as it is, before the rest
   * of the document has been read. `scan` returns as `Shortcut.take` does.
   */
  offerEarly(scan: (start: number) => number): void {
    const { finder, conditions } = this;
    const { id } = this.levels.at(-1)!;
    const isCertainEarly =
      conditions.every(({ exact }) => exact.isSingular) && hidingPaths(this.rows).length === 0;
    if (!finder || !isCertainEarly || mayGiveSeveralRows(this.rows)) return;
    const take = (start: number, found: Found): number => {
      for (const { exact } of conditions) if (!found.matches[exact.id]) return -1;
      if (found.matches[id] || !this.passes(found)) return -1;
      return scan(start);
    };
    finder.shortcut = { id, take };
  }

  /** Returns no rows for a message that is skipped. Throws a Refusal, a Malformed or a Full. */
  rowsOf(page: Page, index: number, start: number, end: number): RowText[] {
    const rows: RowText[] = [];
    if (!hasLines(this.rows))
      this.addRows(rows, page, index, this.finder ? skipByteOrderMark(start) : start, end);
    else for (const line of linesOf(start, end)) this.addRows(rows, page, index, line.start, line.end);
    return rows;
  }

  /** Returns whether rows.where passes any of the message's documents. Throws what `rowsOf` throws. */
  selects(start: number, end: number): boolean {
    for (const each of documentsOf(this.rows, start, end)) {
      if (!this.finder || this.passes(this.finder.find(each.start, each.end))) return true;
    }
    return false;
  }

  /** Returns the JSON of a message's headers, with a hash for each header that some column hashes. */
  hashedHeaders(page: Page, index: number): Span | undefined {
    const headers = page.headers(index);
    // Headers that Iggy has not parsed could hide the value anywhere.
    if (Buffer.isBuffer(headers)) return undefined;
    const hashed = headers.map((header) => {
      const key = headerText(header.key);
      const column = this.headerHashedAs(key);
      if (column === undefined) return header;
      return textHeader(key, this.editor.hash(column, headerTextFinder(key)(page, index) ?? ''));
    });
    return placeText(headersJson(hashed));
  }

  private headerHashedAs(key: string): string | undefined {
    return this.rows.columns?.find(({ header, hmacSecretRef }) => hmacSecretRef && header === key)?.name;
  }

  private search(
    text: string,
    steps: Path['steps'] = parsePath(text),
    purpose: Path['purpose'] = 'find',
  ): Search {
    return { id: this.paths.push({ steps, purpose }) - 1, text, isSingular: !steps.includes(WILDCARD) };
  }

  /** Where a path needs one value, the key that is spelled as in the path wins over any other. */
  private passes(found: Found): boolean {
    for (const { exact, loose, holds } of this.conditions)
      if (!holds(valuesOf(found, found.matches[exact.id] ? exact : loose))) return false;
    return true;
  }

  private addRows(rows: RowText[], page: Page, index: number, start: number, end: number): void {
    const found = this.finder?.find(start, end) ?? NOTHING_FOUND;
    if (!this.passes(found)) return;
    for (const root of this.finder ? this.rootsOf(found) : [{ start, end, node: NO_PATHS }]) {
      if (root.node.isInExactlyDropped) continue;
      if (root.node.isInDropped) throw ROW_IN_ANOTHER_SPELLING;
      const edited = root.node.isEdited ? this.editor.edit(root) : undefined;
      if (rows.length === MAX_ROWS) throw TOO_MANY_ROWS;
      const values = this.sources.map((source) => source(found, root, page, index));
      const text = edited ?? root;
      rows.push({ start: text.start, end: text.end, values, reads: (edited ?? found).reads });
    }
  }

  /** Only an empty array or object gives no row. A value that lacks the rest of the path would be lost in silence. */
  private rootsOf({ matches }: Found): readonly Match[] {
    const { rootSteps, levels } = this;
    let outer: readonly Match[] = matches[levels[0]!.id]!;
    for (let at = 0; at < rootSteps.length; at++) {
      const inner = matches[levels[at + 1]!.id] ?? NONE;
      const isWildcard = rootSteps[at] === WILDCARD;
      if (!isWildcard && inner.length > outer.length) throw repeatedKey(levels[0]!.text);
      if (isWildcard ? !outer.every(({ start }) => isContainer(start)) : inner.length < outer.length) {
        throw new Refusal(
          'missingValue',
          null,
          `The message has nothing at rows.root, ${levels[0]!.text}. Correct the path, or skip such messages with rows.where.`,
        );
      }
      outer = inner;
    }
    return outer;
  }

  private sourceOf({ name, from, header, value, hmacSecretRef }: ColumnSpec): Source {
    if (from !== undefined) return this.pathSource(from);
    const json = JSON.stringify(value);
    if (header === undefined) return () => placeText(json);
    const find = headerTextFinder(header);
    const hashedAs = hmacSecretRef ? name : this.headerHashedAs(header);
    return (_found, _row, page, index) => {
      const text = find(page, index);
      if (text === undefined) return undefined;
      return placeText(JSON.stringify(hashedAs === undefined ? text : this.editor.hash(hashedAs, text)));
    };
  }

  /** A wildcard that the path shares with the root is the row's own element. Any other makes an array. */
  private pathSource(path: string): Source {
    const steps = parsePath(path);
    const search = this.search(path, steps, 'read');
    const differs = steps.findIndex((step, at) => step !== this.rootSteps[at]);
    const shared = differs < 0 ? steps.length : differs;
    const scope = this.levels[shared]!;
    const isList = steps.includes(WILDCARD, shared);
    // The scan changes the row's own text, so even a value with no edits is copied.
    const copyOf = (value: Match): Span =>
      value.node.isEdited ? this.editor.edit(value) : duplicate(value.start, value.end);
    return (found, row) => {
      let values: readonly Match[] = found.matches[search.id] ?? NONE;
      if (!scope.isSingular) {
        const scopes = found.matches[scope.id]!;
        values = within(values, scopes[firstIndex(scopes.length, (at) => scopes[at]!.end > row.start)]!);
      }
      if (values.length === 0) return undefined;
      if (isList) return arrayOf(values.map(copyOf));
      if (values.length > 1) throw repeatedKey(search.text);
      return copyOf(values[0]!);
    };
  }
}
