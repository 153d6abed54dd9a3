// How the default stream answers requests that are incomplete or wrong.
import { hasPermission } from '../../worker/google/tables.ts';
import type { Rows } from '../../worker/sinks/bigquery/write/append-request.ts';
import { explain, isUnknownColumn } from '../../worker/sinks/bigquery/write/explain.ts';
import { type Failure, tablePath } from '../../worker/sinks/bigquery/write/wire.ts';
import {
  accepted,
  type Check,
  codeOf,
  differs,
  expectSame,
  HELD,
  Mismatch,
  quoted,
  refused,
} from './check.ts';
import { appendOnce, isTableUnknown, ScratchTable } from './scratch-table.ts';

const STATE = { name: 'state', type: 'STRING', defaultValueExpression: "'new'" };
const CODE = { name: 'code', type: 'STRING' };
const SHORT_CODE = { ...CODE, maxLength: '2' };

/** It runs before all others, since none of them can work where it does not. */
export const NEW_TABLE: Check = {
  name: 'new-table',
  assumption: 'A new table takes rows at once',
  ifFailed: 'Sluice cannot write to this BigQuery.',
  async run(service) {
    const { clock, rest } = service;
    const table = await ScratchTable.create(service);
    const [rows, createdAt] = [table.rowsOf([0]), clock.now()];
    let denial: string | undefined;
    accepted(
      await table.settled(async () => {
        const answer = await appendOnce(service, table.defaultStream, rows);
        if ('reply' in answer || !isTableUnknown(answer)) return answer;
        denial = answer.failure.code;
        // A missing grant or billing account is reported at once, since waiting would not fix it.
        const fault = await explain(answer.failure, table.name, rest);
        const isGranted =
          denial === 'NOT_FOUND' || (await hasPermission(rest, 'bigquery.tables.updateData', table.name));
        if (fault.reason === 'RequestRefused' || !isGranted) throw fault;
        return answer;
      }),
    );
    const seconds = Math.ceil((clock.now() - createdAt) / 1000);
    await table.expectIds('The rows', [0]);
    if (denial === undefined) return HELD;
    return differs(
      `It answered ${denial} for up to ${seconds} s.`,
      'The first rows of a new table wait that long, and the status may show a problem meanwhile.',
    );
  },
};

/** The table has SHORT_CODE, for which rows 1 and 3 are too long. */
async function refuseTwoRows(table: ScratchTable, format: Rows['format']): Promise<Failure> {
  const messages = ['a', 'too long', 'b', 'too long', 'c'].map((code, id) => ({ id, code }));
  const [rows] = table.encode(messages, { format, fields: [CODE] });
  return refused('text that is too long for its column', await table.append(rows!));
}

function rowErrors(format: Rows['format']): Check {
  return {
    name: `row-errors/${format}`,
    assumption: 'A refusal stores nothing, and names every bad row',
    ifFailed: 'A bad message could stop its table, repeat other rows, or get a good message rejected.',
    async run(service) {
      const table = await ScratchTable.create(service, [SHORT_CODE]);
      const failure = await refuseTwoRows(table, format);
      expectSame('The code', failure.code, 'INVALID_ARGUMENT');
      await table.write([{ id: 5 }]);
      await table.expectIds('The rows after a refused and an accepted request', [5]);
      const named = [...new Set(failure.rowErrors?.map(({ index }) => index))].sort((a, b) => a - b);
      if (named.length === 0)
        return differs(
          'It names no row.',
          'Sluice finds bad rows by halving the request, which takes more requests.',
        );
      if (named.join() === '1' || named.join() === '3')
        return differs('It names one of two bad rows.', 'Sluice sends the request again for each bad row.');
      expectSame('The rows that it names', named, [1, 3]);
      return HELD;
    },
  };
}

export const APPEND_CHECKS: readonly Check[] = [
  rowErrors('arrow'),
  rowErrors('protobuf'),
  {
    name: 'refusal-text',
    assumption: 'The same refusal has the same text each time',
    ifFailed: 'BigQuery does not enforce the length of a STRING(n). Sluice does so itself.',
    async run(service) {
      const table = await ScratchTable.create(service, [SHORT_CODE]);
      const [first, second] = [await refuseTwoRows(table, 'arrow'), await refuseTwoRows(table, 'arrow')];
      if (first.errorText === second.errorText) return HELD;
      return differs(
        `It said "${first.errorText}", and then "${second.errorText}".`,
        'Nothing changes: Sluice blames a row by the order of answers, not by their text.',
      );
    },
  },
  {
    name: 'unknown-field',
    assumption: 'A field with no column is refused, and the call stays open',
    ifFailed:
      'Just after a change of columns, values could be lost or rows rejected. Suspend the sink for such changes.',
    async run(service) {
      const table = await ScratchTable.create(service);
      const [rows] = table.encode([{ id: 0, code: 'a' }], { fields: [CODE] });
      const failure = refused('a field that has no column', await table.append(rows!));
      if (!isUnknownColumn(failure)) throw new Mismatch(`Sluice does not recognise ${quoted(failure)}`);
      // Only a refusal that comes in a response has a list of row errors, even an empty one.
      if (failure.rowErrors) return HELD;
      return differs(
        'The refusal ends the call.',
        'Nothing changes: Sluice opens a new call in either case.',
      );
    },
  },
  {
    name: 'missing-table',
    assumption: 'An append to a missing table is PERMISSION_DENIED',
    ifFailed: 'The status may name the wrong cause when a table has been deleted.',
    async run(service) {
      const table = await ScratchTable.create(service);
      const stream = `${tablePath(service.newTableName())}/streams/_default`;
      const answer = await appendOnce(service, stream, table.rowsOf([0]));
      if (codeOf(answer) === 'PERMISSION_DENIED') return HELD;
      if (codeOf(answer) === 'NOT_FOUND')
        return differs('It is NOT_FOUND.', 'Nothing changes: Sluice reads the table to find the cause.');
      throw new Mismatch(`It is ${codeOf(await table.settled(async () => answer))}.`);
    },
  },
  {
    name: 'arrow-null',
    assumption: 'An Arrow null stays NULL even under DEFAULT_VALUE',
    ifFailed: 'Nothing changes, since Sluice never asks for DEFAULT_VALUE with Arrow. Please report it.',
    async run(service) {
      const table = await ScratchTable.create(service, [STATE]);
      const [rows] = table.encode([{ id: 0, state: null }]);
      accepted(await table.append({ ...rows!, defaulted: [STATE.name] }));
      const value = (await table.read(1))[0]?.[1];
      if (value === 'new')
        return differs(
          'It takes the default.',
          'Nothing changes: Sluice never asks for DEFAULT_VALUE with Arrow.',
        );
      expectSame('The value', value, null);
      return HELD;
    },
  },
  {
    name: 'omitted-required',
    assumption: 'A request may leave out a REQUIRED column that has a default',
    ifFailed: 'Make columns that have a default NULLABLE.',
    async run(service) {
      const table = await ScratchTable.create(service, [{ ...STATE, mode: 'REQUIRED' }]);
      const answer = await table.append(table.rowsOf([0]));
      if ('failure' in answer)
        return differs(
          `BigQuery answered ${quoted(answer.failure)}`,
          'Nothing changes: Sluice sends such rows as Protobuf, with the column.',
        );
      expectSame('The rows', await table.read(1), [['0', 'new']]);
      return HELD;
    },
  },
];
