// An AppendRowsRequest is built as a list of parts, so that neither the rows nor the schema are copied.
import protobuf from 'protobufjs';
import { sizeOf } from '../../../google/grpc-call.ts';
import { APPEND_ROWS } from './wire.ts';

export interface Rows {
  readonly format: 'arrow' | 'protobuf';
  /** Two shapes are equal exactly when the formats and the schemas are. */
  readonly shape: string;
  /** The schema is an Arrow IPC Schema message, or a serialized DescriptorProto. */
  readonly schema: Uint8Array;
  /**
   * The bytes are an Arrow IPC RecordBatch message, or a serialized ProtoRows. The socket reads this memory directly,
   * even after an append has timed out. It may be freed or reused only once every append of it has been answered by
   * BigQuery.
   */
  readonly bytes: Uint8Array;
  /** In these top-level columns an unset Protobuf field means the default. In all others it means NULL. */
  readonly defaulted?: readonly string[];
}

const FIELDS = { protoRows: 4, arrowRows: 5, writerSchema: 1, rows: 2, serialized: 1 };
const LENGTH_DELIMITED = 2;

function field(name: keyof typeof FIELDS, parts: Uint8Array[]): Uint8Array[] {
  const tag = (FIELDS[name] << 3) | LENGTH_DELIMITED;
  return [protobuf.Writer.create().uint32(tag).uint32(sizeOf(parts)).finish(), ...parts];
}

/** `stream` is given for the first request of a connection, which alone names it and carries the schema. */
export function appendRequest(rows: Rows, offset: number | undefined, stream?: string): Uint8Array[] {
  const { format, schema, bytes, defaulted = [] } = rows;
  const settings = APPEND_ROWS.serialize({
    ...(stream && {
      writeStream: stream,
      traceId: 'sluice:1',
      defaultMissingValueInterpretation: 'NULL_VALUE',
    }),
    ...(offset !== undefined && { offset: { value: offset } }),
    missingValueInterpretations: Object.fromEntries(defaulted.map((name) => [name, 'DEFAULT_VALUE'])),
  });
  const data = [
    ...(stream ? field('writerSchema', field('serialized', [schema])) : []),
    ...field('rows', format === 'arrow' ? field('serialized', [bytes]) : [bytes]),
  ];
  return [settings, ...field(format === 'arrow' ? 'arrowRows' : 'protoRows', data)];
}
