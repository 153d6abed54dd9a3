// This module has the messages of the Storage Write API, as far as Sluice sends or reads them.
import protobuf from 'protobufjs';
import { type CallStatus, CODE_NAMES, type CodeName } from '../../../google/grpc-call.ts';
import { type TableName, tableSegments } from '../../../google/table.ts';

const PACKAGE = 'google.cloud.bigquery.storage.v1';

/** The rows of an append are not here: append-request.ts puts them behind these fields without a copy. */
const { root } = protobuf.parse(`
  syntax = "proto2";
  message Int64Value { optional int64 value = 1; }
  message Unread {}

  message AppendRowsRequest {
    enum Missing { NULL_VALUE = 1; DEFAULT_VALUE = 2; }
    optional string write_stream = 1;
    optional Int64Value offset = 2;
    optional string trace_id = 6;
    map<string, Missing> missing_value_interpretations = 7;
    optional Missing default_missing_value_interpretation = 8;
  }
  message AppendRowsResponse {
    message RowError { optional int64 index = 1; optional string message = 3; }
    optional Unread append_result = 1;
    optional Status error = 2;
    optional Unread updated_schema = 3;
    repeated RowError row_errors = 4;
  }

  message WriteStream {
    enum Type { COMMITTED = 1; BUFFERED = 3; }
    optional string name = 1;
    optional Type type = 2;
  }
  message CreateWriteStreamRequest { optional string parent = 1; optional WriteStream write_stream = 2; }
  message FlushRowsRequest { optional string write_stream = 1; optional Int64Value offset = 2; }

  message Status {
    message Any { optional string type_url = 1; optional bytes value = 2; }
    optional int32 code = 1;
    optional string message = 2;
    repeated Any details = 3;
  }
  message StorageError {
    enum Code {
      TABLE_NOT_FOUND = 1; STREAM_ALREADY_COMMITTED = 2; STREAM_NOT_FOUND = 3; INVALID_STREAM_TYPE = 4;
      INVALID_STREAM_STATE = 5; STREAM_FINALIZED = 6; SCHEMA_MISMATCH_EXTRA_FIELDS = 7;
      OFFSET_ALREADY_EXISTS = 8; OFFSET_OUT_OF_RANGE = 9; CMEK_NOT_PROVIDED = 10; INVALID_CMEK_PROVIDED = 11;
      CMEK_ENCRYPTION_ERROR = 12; KMS_SERVICE_ERROR = 13; KMS_PERMISSION_DENIED = 14;
    }
    optional Code code = 1;
  }
`);

/** A failure is a refusal, or the loss of an answer. */
export interface Failure {
  readonly code: CodeName;
  readonly errorText: string;
  /** This is the code of the StorageError, such as STREAM_FINALIZED, if there is one. */
  readonly storageCode?: string | undefined;
  readonly rowErrors?: readonly { readonly index: number; readonly errorText: string }[];
}

export type Answer<Reply> = { readonly reply: Reply } | { readonly failure: Failure };

export interface Method<Reply> {
  readonly path: string;
  readonly serialize: (request: object) => Uint8Array;
  readonly deserialize: (bytes: Buffer) => Reply;
}

export interface AppendRowsResponse {
  readonly error?: {
    readonly code?: number;
    readonly message?: string;
    readonly details?: readonly { readonly typeUrl?: string; readonly value?: Buffer }[];
  };
  readonly appendResult?: object;
  readonly rowErrors?: readonly { readonly index?: number; readonly message?: string }[];
  readonly updatedSchema?: object;
}

function decode<Decoded>(typeName: string, bytes: Buffer): Decoded {
  const type = root.lookupType(typeName);
  return type.toObject(type.decode(bytes), { longs: Number, enums: String }) as Decoded;
}

function method<Reply>(name: string, replyType: string): Method<Reply> {
  const type = root.lookupType(`${name}Request`);
  return {
    path: `/${PACKAGE}.BigQueryWrite/${name}`,
    serialize: (request) => type.encode(type.fromObject(request)).finish(),
    deserialize: (bytes) => decode(replyType, bytes),
  };
}

export const APPEND_ROWS = method<AppendRowsResponse>('AppendRows', 'AppendRowsResponse');
export const CREATE_WRITE_STREAM = method<{ readonly name: string }>('CreateWriteStream', 'WriteStream');
export const FLUSH_ROWS = method<object>('FlushRows', 'Unread');

export function tablePath(name: TableName): string {
  return tableSegments(name).join('/');
}

export function tableOfStream(stream: string): TableName {
  const [, projectId = '', , dataset = '', , table = ''] = stream.split('/');
  return { projectId, dataset, table };
}

function failure(code: CodeName, errorText: string, storageError: Buffer | undefined): Failure {
  const storageCode = storageError && decode<{ code?: unknown }>('StorageError', storageError).code;
  return {
    code,
    // A stream's name would make the same refusal read differently each time.
    errorText: errorText.replace(/\s*Entity: projects\/.*/s, ''),
    storageCode: typeof storageCode === 'string' ? storageCode : undefined,
  };
}

export function failureOfCall({ code, errorText, trailers }: CallStatus): Failure {
  const storageError = trailers?.[`${PACKAGE}.storageerror-bin`];
  return failure(code, errorText, storageError ? Buffer.from(String(storageError), 'base64') : undefined);
}

export function answerOf(response: AppendRowsResponse): Answer<AppendRowsResponse> {
  const { error, appendResult, rowErrors = [] } = response;
  if (appendResult && rowErrors.length === 0) return { reply: response };
  const storageError = error?.details?.find(({ typeUrl }) => typeUrl?.endsWith('.StorageError'))?.value;
  const code = CODE_NAMES[error?.code || -1] ?? (rowErrors.length > 0 ? 'INVALID_ARGUMENT' : 'UNKNOWN');
  return {
    failure: {
      ...failure(code, error?.message ?? 'The answer has no result.', storageError),
      rowErrors: rowErrors.map(({ index = 0, message = '' }) => ({ index, errorText: message })),
    },
  };
}
