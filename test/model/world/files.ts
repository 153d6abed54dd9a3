// A bucket in memory, behind the worker's own S3 destination.
import { parquetReadObjects } from 'hyparquet';
import { malformedMessage } from '../../../worker/rows/cells/refusal.ts';
import { copyPayload, withUnwrap } from '../../../worker/rows/decode/decoder.ts';
import { Fault } from '../../../worker/runtime/fault.ts';
import { S3Destination } from '../../../worker/sinks/s3/destination.ts';

const UNAVAILABLE = new Fault('DestinationUnavailable', 'The bucket does not answer.', { transient: true });
export const FORBIDDEN = new Fault('PermissionDenied', 'The bucket is forbidden.');

export const PARQUET = {
  s3: {
    format: 'parquet',
    compression: 'none',
    timeColumn: 'at',
    schema: {
      fields: [
        { name: 'id', type: 'FLOAT64' },
        { name: 'at', type: 'TIMESTAMP' },
      ],
    },
  },
  rows: { unknownFields: 'ignore', where: [{ path: '$.flaw', operator: 'NotIn', values: ['skipped'] }] },
};

async function idsIn(key, bytes) {
  if (key.endsWith('.parquet'))
    return (await parquetReadObjects({ file: new Uint8Array(bytes).buffer })).map(({ id }) => id);
  return `${bytes}`
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).payload.id);
}

export class Files {
  /** The id of each stored message. */
  ids = [];
  /** The same, with a list for each object. */
  files = [];
  objects = new Map();
  /** Those that are on disk. */
  drafts = new Set();
  /** A Fault that the probe meets, and one that the next append to a draft does. */
  probeFault;
  diskFault;
  streams = new Map();
  troubles = new Map();

  /** Whether Parquet takes messages that have a flaw. */
  takesAll = false;
  hasRows = false;

  flawOf({ flaw }) {
    return this.hasRows ? flaw : undefined;
  }

  put({ key, metadata, conditional }, ids) {
    if (this.troubles.size > 0 || key.startsWith('forbidden/')) throw FORBIDDEN;
    if (this.objects.has(key)) return conditional ? 'exists' : 'stored';
    this.objects.set(key, metadata);
    this.files.push(ids);
    for (const id of ids) this.ids.push(id);
    return 'stored';
  }

  destination(link, { spec }) {
    const call = (name, key, work) =>
      link.call({ name, partition: Number(/(\d{5})-\d{20}/.exec(key)[1]) }, work, () =>
        Promise.reject(UNAVAILABLE),
      );
    const bucket = {
      put: async ({ body, ...object }) => {
        const bytes = Buffer.isBuffer(body) ? body : body.read(0, Buffer.alloc(body.length));
        const ids = await idsIn(object.key, bytes);
        return call('append', object.key, () => this.put(object, ids));
      },
      metadataOf: (key) => call('head', key, () => this.objects.get(key)),
    };
    const probe = {
      run: async () => this.troubles.size > 0 && Promise.reject(FORBIDDEN),
      ensurePassed: async () => this.probeFault && Promise.reject(this.probeFault),
    };
    const destination = new S3Destination(spec, 'sink', { bucket, probe }, undefined);
    const begin = destination.draft.bind(destination);
    destination.draft = (...given) => this.#watched(begin(...given));
    const isUnfit = (payload) => !this.takesAll && /"flaw":"(?!skipped)/.test(payload);
    const decode = withUnwrap(copyPayload, (payload) =>
      isUnfit(payload) ? malformedMessage('Flawed.') : payload,
    );
    if (destination.table) destination.table.decoder = async () => decode;
    this.hasRows ||= Boolean(destination.table);
    return destination;
  }

  #watched(draft) {
    const [append, discard] = [draft.append.bind(draft), draft.discard.bind(draft)];
    this.drafts.add(draft);
    return Object.assign(draft, {
      append: (...given) => {
        const fault = this.diskFault;
        this.diskFault = undefined;
        if (fault) throw fault;
        return append(...given);
      },
      discard: () => (this.drafts.delete(draft), discard()),
    });
  }
}
