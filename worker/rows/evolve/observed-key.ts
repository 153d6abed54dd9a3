// An ObservedKey gathers the values of one key and chooses their column. The order of the messages plays no part.
import { foldCase } from '../cells/field.ts';
import { snakeCase } from '../scan/names.ts';
import type { ColumnType, NewColumn } from './columns.ts';
import type { ScalarType } from './values.ts';

/** An object with more keys than this is taken for a map. */
export const MAX_KEYS = 100;

const NUMBERS: readonly ScalarType[] = ['INT64', 'NUMERIC', 'FLOAT64'];
const ID = /(?:^|[^\p{L}\p{N}])id$/u;
/** Matches keys that are data: numbers, addresses, whatever holds a year or a serial number, UUIDs and hashes. */
const DATA_KEY = /^-?\d+(?:_\d+)*$|\d{4}|^[\da-f]{8}[-_][\da-f]{4}[-_]|^[\da-f]{16,}$/i;

export interface TypeRules {
  readonly maxDepth: number;
  /** Settings ask for these types, by the column's dotted name in lower case. */
  readonly asked: ReadonlyMap<string, ColumnType>;
}

export class ObservedKey {
  name: string;
  /** This is the key's earliest place among the keys of an object. */
  position = Infinity;
  /** This is true if the key is a STRUCT that the table already has. */
  exists = false;
  readonly scalars = new Set<ScalarType>();
  /** The messages' own schemas give the key these types. */
  readonly known = new Set<ColumnType | undefined>();
  /** Once the value has been an object, this has its keys by their column names in lower case. */
  members: Map<string, ObservedKey> | undefined;
  hasKeyWithoutName = false;
  /** Once the value has been an array, this describes its elements. */
  elements: ObservedKey | undefined;
  /** This is true if an element was null or an array, which a REPEATED column cannot hold. */
  isIrregular = false;

  constructor(name: string) {
    this.name = name;
  }

  /** Returns the new columns among the members, which are `depth` levels down. */
  columns(rules: TypeRules, prefix = '', depth = 1): NewColumn[] {
    return [...(this.members?.values() ?? [])]
      .sort((a, b) => a.position - b.position || (a.name < b.name ? -1 : 1))
      .flatMap((member) => member.column(rules, prefix + foldCase(member.name), depth) ?? []);
  }

  column(rules: TypeRules, path: string, depth: number): NewColumn | undefined {
    const { name, elements } = this;
    const values = elements ?? this;
    const [known] = this.known.size === 1 ? this.known : [];
    const asked = rules.asked.get(path);
    const json = { name, type: 'JSON' } as const;
    const mode = elements && ({ mode: 'REPEATED' } as const);
    const isMixed = elements ? this.members !== undefined || this.scalars.size > 0 : false;
    // Any other type would not fit the setting that asks for this one, and so would stop the sink.
    if (asked && asked !== 'JSON' && !this.exists) return { name, type: asked, ...(!isMixed && mode) };
    const given = asked ?? known;
    if (!this.exists && (given === 'JSON' || isMixed || values.isIrregular)) return json;
    if (!values.members) {
      const type = given && given !== 'STRUCT' ? given : values.scalarColumn(name, elements !== undefined);
      return type === 'JSON' ? json : { name, type, ...mode };
    }
    const isStruct =
      values.scalars.size === 0 && depth <= rules.maxDepth && (given === 'STRUCT' || !values.keysAreData());
    if (!this.exists && !isStruct) return json;
    const fields = values.columns(rules, `${path}.`, depth + 1);
    if (fields.length > 0) return { name, type: 'STRUCT', ...mode, fields };
    return values.hasKeyWithoutName && !this.exists ? json : undefined;
  }

  keysAreData(): boolean {
    const names = [...this.members!.keys()];
    return names.length > MAX_KEYS || 2 * names.filter((name) => DATA_KEY.test(name)).length > names.length;
  }

  scalarColumn(name: string, isArray: boolean): ColumnType {
    const types = [...this.scalars];
    const numbers = types.filter((type) => NUMBERS.includes(type));
    if (numbers.length === types.length) {
      if (this.scalars.has('FLOAT64')) return 'FLOAT64';
      return !this.scalars.has('NUMERIC') && ID.test(snakeCase(name)) ? 'INT64' : 'NUMERIC';
    }
    if (types.length === 1) return types[0]!;
    return isArray && (numbers.length > 0 || this.scalars.has('BOOL')) ? 'JSON' : 'STRING';
  }
}
