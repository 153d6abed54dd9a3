// A ParquetTable encodes a sink's rows. Its schema is in the spec, so it lasts as long as the worker.
import type { ResourceOf } from '../../../../crds/resources.ts';
import { rowsOf } from '../../../../crds/rows.ts';
import type { Destination, Encoder, Slice, Target } from '../../../engine/destination.ts';
import { type Decoder, decoderSource } from '../../../rows/decode/decoder.ts';
import { type Pass, RowEncoder } from '../../../rows/encoder.ts';
import type { Mounts } from '../../../runtime/mounts.ts';
import type { PeriodBatch } from './format.ts';
import { declaredLayout } from './layout.ts';
import { type ParquetSchema, parquetSchema } from './schema.ts';

type Spec = Pick<ResourceOf<'S3Sink'>['spec'], 's3' | 'rows'>;

const MAX_LISTED_FIELDS = 50;

export class ParquetTable implements Target {
  readonly name = 'spec.s3.schema';
  private readonly spec: Spec;
  private readonly decoder: () => Promise<Decoder>;
  private readonly unknownFields = new Set<string>();
  private schemaValid: boolean | null = null;
  private rowEncoder: RowEncoder<PeriodBatch> | undefined;
  private ownSchema: ParquetSchema | undefined;
  private decode: Decoder | undefined;

  constructor(spec: Spec, mounts: Mounts) {
    this.spec = spec;
    this.decoder = decoderSource(rowsOf(spec), mounts);
  }

  /** This call must have resolved before `encode` or `schema` is used. It rejects with a Fault. */
  async prepare(): Promise<void> {
    const { s3 } = this.spec;
    try {
      this.rowEncoder ??= new RowEncoder(declaredLayout(s3), { rows: rowsOf(this.spec) });
    } finally {
      this.schemaValid = this.rowEncoder !== undefined;
    }
    this.decode = await this.decoder();
  }

  get schema(): ParquetSchema {
    return (this.ownSchema ??= parquetSchema(this.rowEncoder!.root));
  }

  encode(slices: readonly Slice[], maxBytes: number): Pass<PeriodBatch> {
    const pass = this.rowEncoder!.encode(slices, maxBytes, this.decode!);
    for (const field of pass.unknownFields)
      if (this.unknownFields.size < MAX_LISTED_FIELDS) this.unknownFields.add(field);
    return pass;
  }

  /** This encoder only finds the rejected messages. Rows are written through a draft. */
  async encoder(): Promise<Encoder> {
    await this.prepare();
    return {
      encode: (slices, maxBytes) => {
        const { taken, rejected } = this.encode(slices, maxBytes);
        return { taken, rejected, requests: [], confirm: async () => true };
      },
    };
  }

  findings(): ReturnType<Destination['findings']> {
    return { schemaValid: this.schemaValid, unknownFields: [...this.unknownFields] };
  }
}
