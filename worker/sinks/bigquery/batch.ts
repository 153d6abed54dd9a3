import { createHash } from 'node:crypto';
import type { Batch } from '../../rows/store.ts';
import type { Rows } from './write/append-request.ts';

export type RowsBatch = Rows & Batch;

export function shapeOf(schema: Uint8Array): string {
  return createHash('sha256').update(schema).digest('base64url').slice(0, 22);
}
