// A Sampler takes a second, slow look at the messages in which the scanner met keys without a column.
import { isAssigned } from '../../../crds/rows.ts';
import type { EvolveSpec } from '../../../crds/table-schema.ts';
import type { Page } from '../../iggy/page.ts';
import { type Field, flattened, foldCase } from '../cells/field.ts';
import { freeCells } from '../cells/memory.ts';
import { ChangeReshaper } from '../changes/reshaper.ts';
import { type Decoder, PageLoader } from '../decode/decoder.ts';
import { Reshaper } from '../reshape/reshaper.ts';
import { skipByteOrderMark, skipSpace } from '../scan/json.ts';
import { metadataNames } from '../scan/metadata.ts';
import type { RecordOptions } from '../scan/records.ts';
import { knownAt, type NewColumn } from './columns.ts';
import { Sample } from './sample.ts';

/** Columns that rows.columns fills come after those of the row's own keys. */
const LAST_POSITION = 2 ** 30;

export interface Sampler {
  /** Samples a message that has given rows. This uses the shared memory, so no pass may be under way. */
  add(page: Page, index: number, decode: Decoder): void;
  /** Returns the columns that all the messages so far need. If they need none, the sample starts afresh. */
  columns(): NewColumn[];
}

/** Returns undefined if the table has no room for another column. */
export function samplerOf(
  root: Field,
  { rows, computed, changes }: RecordOptions,
  evolve: EvolveSpec,
): Sampler | undefined {
  const existing = flattened(root.children).filter(({ parent }) => parent!.kind === 'struct');
  const room = evolve.maxColumns - existing.length - computed.length;
  if (room <= 0) return undefined;
  // No new column may have the name of one that the sink or the store fills.
  const reserved = [...computed.map(foldCase), ...metadataNames(rows)];
  const assigned = (rows.columns ?? []).filter(isAssigned);
  const reshaper = changes ? new ChangeReshaper(root, rows, changes) : new Reshaper(rows);
  let sample = new Sample(rows, evolve, root);
  return {
    add(page, index, decode) {
      freeCells();
      const end = new PageLoader(page, decode).load(index, 0) as number;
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
    },
    columns() {
      const columns = sample.columns(room).filter(({ name }) => !reserved.includes(foldCase(name)));
      if (columns.length === 0) sample = new Sample(rows, evolve, root);
      return columns;
    },
  };
}
