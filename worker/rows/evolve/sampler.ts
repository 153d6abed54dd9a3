// Takes a second, slow look at the messages in which the scanner met keys without a column.
import { isAssigned, type RowsSpec } from '../../../crds/rows.ts';
import type { EvolveSpec } from '../../../crds/table-schema.ts';
import type { Page } from '../../iggy/page.ts';
import { type Field, flattened, foldCase } from '../cells/field.ts';
import { freeCells } from '../cells/memory.ts';
import type { MirrorSpec } from '../changes/change.ts';
import { ChangeReshaper } from '../changes/reshaper.ts';
import { type Decoder, PageLoader } from '../decode/decoder.ts';
import { Reshaper } from '../reshape/reshaper.ts';
import { skipByteOrderMark, skipSpace } from '../scan/json.ts';
import { metadataNames } from '../scan/metadata.ts';
import { knownAt, type NewColumn } from './columns.ts';
import { Sample } from './sample.ts';

/** Columns that rows.columns fills come after those of the row's own keys. */
const LAST_POSITION = 2 ** 30;

export class Sampler {
  /** How many more columns the table may have. */
  readonly room: number;
  private readonly rows: RowsSpec;
  /** Names that no new column may have, since the sink or the store fills a column of that name. */
  private readonly reserved: readonly string[];
  private readonly reshaper: Reshaper;
  private readonly begin: () => Sample;
  private sample: Sample;

  /** `computed` are the table's columns that are not among the root's fields. */
  constructor(
    root: Field,
    rows: RowsSpec,
    evolve: EvolveSpec,
    computed: readonly string[],
    changes?: MirrorSpec,
  ) {
    const columns = flattened(root.children).filter(({ parent }) => parent!.kind === 'struct');
    this.room = evolve.maxColumns - columns.length - computed.length;
    this.rows = rows;
    this.reserved = [...computed.map(foldCase), ...metadataNames(rows)];
    this.reshaper = changes ? new ChangeReshaper(root, rows, changes) : new Reshaper(rows);
    this.begin = () => new Sample(rows, evolve, root);
    this.sample = this.begin();
  }

  /** Samples a message that has given rows. This uses the shared memory, so no pass may be under way. */
  add(page: Page, index: number, decode: Decoder): void {
    const { rows, reshaper, sample } = this;
    freeCells();
    const end = new PageLoader(page, decode).load(index, 0) as number;
    const assigned = (rows.columns ?? []).filter(isAssigned);
    reshaper.editor.keys = decode.hmacKeys;
    for (const row of reshaper.rowsOf(page, index, 0, end)) {
      const document = row.change?.known ?? decode.knownType?.();
      const known = knownAt(document, rows.root);
      sample.addRow({ start: skipSpace(skipByteOrderMark(row.start)), end: row.end }, known, row.reads);
      assigned.forEach(({ name, from }, source) => {
        const value = row.values[source];
        const type = from === undefined ? undefined : knownAt(document, from);
        if (value) sample.addValue(name.split('.'), value, type, LAST_POSITION + source);
      });
    }
  }

  /** Returns the columns that all the messages so far need. If they need none, the sample starts afresh. */
  columns(): NewColumn[] {
    const columns = this.sample
      .columns(this.room)
      .filter(({ name }) => !this.reserved.includes(foldCase(name)));
    if (columns.length === 0) this.sample = this.begin();
    return columns;
  }
}
