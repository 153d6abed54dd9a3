// Changes of a table's columns, which declared and evolving schemas rely on.
import { type ApiField, type ApiTable, patchTable } from '../../worker/google/tables.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { readTable, updateWaitMs } from '../../worker/sinks/bigquery/provide-table.ts';
import { isUnknownColumn } from '../../worker/sinks/bigquery/write/explain.ts';
import { tablePath } from '../../worker/sinks/bigquery/write/wire.ts';
import { accepted, type Check, differs, expectSame, HELD } from './check.ts';
import { ScratchTable } from './scratch-table.ts';
import { PATIENCE_MS, type Service } from './service.ts';

const COLOUR = { name: 'colour', type: 'STRING' };
/** One more than a table without partitions takes in 10 s. */
const UPDATES = 6;

function withColumn(table: ApiTable, column: ApiField): object {
  return { schema: { fields: [...(table.schema?.fields ?? []), column] } };
}

/** Adds it at the worker's pace, and gives the table as it was before. */
async function addColumn(service: Service, { name }: ScratchTable, column: ApiField): Promise<ApiTable> {
  await service.sleep(updateWaitMs(await readTable(service.rest, name)));
  const before = await readTable(service.rest, name);
  await patchTable(service.rest, name, before, withColumn(before, column));
  return before;
}

function updateRate(name: string, assumption: string, settings?: object): Check {
  return {
    name,
    assumption,
    ifFailed: 'Add columns yourself, and leave bigquery.schema out.',
    async run(service) {
      const table = await ScratchTable.create(service, [], settings);
      for (let done = 0; done < UPDATES; done++) {
        try {
          await addColumn(service, table, { name: `added_${done}`, type: 'STRING' });
        } catch (error) {
          if (!(error instanceof Fault) || error.reason !== 'QuotaExceeded') throw error;
          return differs(
            `Update ${done + 1} was refused. ${error.message}`,
            'Sluice retries, so rows with many new fields wait longer.',
          );
        }
      }
      return HELD;
    },
  };
}

export const PATCH_CHECKS: readonly Check[] = [
  {
    name: 'etag',
    assumption: 'A patch with an outdated etag gets 412',
    ifFailed: "Workers could undo each other's changes of a table. With bigquery.schema, run one worker.",
    async run(service) {
      const table = await ScratchTable.create(service);
      const outdated = await addColumn(service, table, COLOUR);
      const reply = await service.rest.call({
        method: 'PATCH',
        path: tablePath(table.name).split('/'),
        headers: { 'if-match': outdated.etag },
        body: { description: 'Patched with an outdated etag.' },
      });
      expectSame('The HTTP status', reply.ok ? 200 : reply.status, 412);
      return HELD;
    },
  },
  updateRate('update-rate', "A table takes updates at the worker's pace, one in 2.1 s"),
  updateRate('partitioned-updates', 'A partitioned table takes one update in 0.25 s', {
    timePartitioning: { type: 'DAY' },
  }),
  {
    name: 'new-column',
    assumption: 'A new column takes values at once',
    ifFailed: 'Just after a column is added, values could be lost. Suspend the sink for such changes.',
    async run(service) {
      const table = await ScratchTable.create(service);
      // The write path must have seen the old columns.
      await table.write([{ id: 0 }]);
      await addColumn(service, table, COLOUR);
      const addedAt = service.clock.now();
      const [rows] = table.encode([{ id: 1, colour: 'red' }], { fields: [COLOUR] });
      let wasLate = false;
      let isLate = false;
      const answer = await service.poll(
        () => table.append(rows!),
        (each) => {
          isLate = 'failure' in each && isUnknownColumn(each.failure);
          wasLate ||= isLate;
          return !isLate;
        },
      );
      const meaning =
        'After a column is added, rows wait that long, with WriteRefused in the status. None is lost.';
      if (isLate) return differs(`It took none in ${PATIENCE_MS / 1000} s.`, meaning);
      accepted(answer);
      const seconds = Math.ceil((service.clock.now() - addedAt) / 1000);
      expectSame('The rows', await table.read(2), [
        ['0', null],
        ['1', 'red'],
      ]);
      return wasLate ? differs(`It took them after ${seconds} s.`, meaning) : HELD;
    },
  },
];
