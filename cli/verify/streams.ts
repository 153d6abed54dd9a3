// Buffered streams, which exactlyOnce and the search for a bad row rely on.
import { accepted, type Check, codeOf, differs, expectSame, HELD } from './check.ts';
import { connect, ScratchTable } from './scratch-table.ts';
import type { Service } from './service.ts';

const AVOID = 'Do not use delivery: exactlyOnce, which could lose or repeat rows, or stall.';

/** The stream holds the rows 0, 1 and 2, none of them flushed. */
async function filledStream(service: Service): Promise<{ table: ScratchTable; stream: string }> {
  const table = await ScratchTable.create(service);
  const stream = await table.bufferedStream();
  accepted(await table.append(table.rowsOf([0, 1, 2]), stream, 0));
  return { table, stream };
}

export const STREAM_CHECKS: readonly Check[] = [
  {
    name: 'flush',
    assumption: 'A flush shows the rows up to and including its offset, and no others',
    ifFailed: `${AVOID} If rows show before a flush, the search for a bad row can repeat rows in any sink.`,
    async run(service) {
      const { table, stream } = await filledStream(service);
      accepted(await table.flush(stream, 1));
      await table.expectIds('The rows after a flush at offset 1', [0, 1]);
      expectSame('A flush past the end', codeOf(await table.flush(stream, 3)), 'OUT_OF_RANGE');
      return HELD;
    },
  },
  {
    name: 'offsets',
    assumption: 'A stream takes rows only at its end, in either format',
    ifFailed: AVOID,
    async run(service) {
      const { table, stream } = await filledStream(service);
      const rows = table.rowsOf([3], 'protobuf');
      expectSame('An append before the end', codeOf(await table.append(rows, stream, 0)), 'ALREADY_EXISTS');
      expectSame('An append past the end', codeOf(await table.append(rows, stream, 4)), 'OUT_OF_RANGE');
      accepted(await table.append(rows, stream, 3));
      accepted(await table.append(table.rowsOf([4]), stream));
      accepted(await table.flush(stream, 4));
      await table.expectIds('The rows', [0, 1, 2, 3, 4]);
      return HELD;
    },
  },
  {
    name: 'second-flush',
    assumption: 'Flushing rows again succeeds, and changes nothing',
    ifFailed: AVOID,
    async run(service) {
      const { table, stream } = await filledStream(service);
      accepted(await table.flush(stream, 2));
      const repeats = [await table.flush(stream, 2), await table.flush(stream, 1)];
      const others = repeats.filter((answer) => codeOf(answer) !== 'ALREADY_EXISTS');
      others.forEach((answer) => accepted(answer));
      await table.expectIds('The rows', [0, 1, 2]);
      if (others.length === repeats.length) return HELD;
      return differs('It is ALREADY_EXISTS.', 'Nothing changes: Sluice takes that for a success.');
    },
  },
  {
    name: 'second-connection',
    assumption: 'Of two connections to a stream, the newer is ABORTED',
    ifFailed: AVOID,
    async run(service) {
      const table = await ScratchTable.create(service);
      const stream = await table.bufferedStream();
      let opened: Awaited<ReturnType<typeof connect>> | undefined;
      const open = async (): Promise<NonNullable<typeof opened>> =>
        (opened = await connect(service, stream, table.rowsOf([0]), 0));
      accepted(await table.settled(async () => (await open()).answer));
      const older = opened!.connection;
      const { answer } = await connect(service, stream, table.rowsOf([1]), 1);
      if (codeOf(answer) === 'ABORTED') return HELD;
      accepted(await table.settled(async () => answer));
      const late = older.retired ? undefined : await older.append(table.rowsOf([2]), 1);
      const meaning = 'Nothing changes: offsets keep two workers from storing a row twice.';
      if (!late || codeOf(late) === 'ABORTED') return differs('The older is ended.', meaning);
      const code = codeOf(await table.settled(async () => late));
      expectSame("The older one's append at an offset that is taken", code, 'ALREADY_EXISTS');
      return differs('Both stay open.', meaning);
    },
  },
];
