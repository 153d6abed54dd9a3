// A claim is a checkpoint's record of the object that is about to be written. Its writer may still be alive, so a
// successor that does not find the object writes to the same key, and the store's conditional write decides between the
// two of them.
import { z } from 'zod';
import { s3Spec } from '../../../crds/s3.ts';
import type { FileOutcome } from '../../engine/files/store.ts';
import { lastMessageIn, type ObjectMetadata, rowsIn } from './layout.ts';

const place = z.object({ bucket: z.string(), key: z.string() });

/** The successor writes the same messages in the same form, whatever its own spec says. */
const recordsClaim = place.extend({
  /** These fields are the partition, the offsets of both ends, and the server time of the first message. */
  source: z.string(),
  from: z.int(),
  through: z.int(),
  timestamp: z.string(),
  layout: z.object({
    pathTemplate: z.string(),
    format: s3Spec.shape.format,
    compression: s3Spec.shape.compression,
  }),
});

/**
 * Rows depend on settings and definitions that may have changed. So the successor writes `empty`, a file with the same
 * columns and no rows, in base64, and stores the messages under new keys.
 */
const parquetClaim = place.extend({ empty: z.string() });

const claim = z.union([recordsClaim, parquetClaim]);

export type RecordsClaim = z.output<typeof recordsClaim>;
export type Claim = z.output<typeof claim>;

export function readClaim(text: string): Claim {
  return claim.parse(JSON.parse(text));
}

/** Judges the object that has the claimed key by its metadata. Returns undefined if Sluice did not write it. */
export function outcomeOf(claimed: Claim, metadata: ObjectMetadata): FileOutcome | undefined {
  if ('empty' in claimed) {
    const rows = rowsIn(metadata);
    return rows === undefined ? undefined : { kind: rows > 0 ? 'stored' : 'absent' };
  }
  const through = lastMessageIn(metadata);
  return through && { kind: 'exists', filed: { source: claimed.source, from: claimed.from, through } };
}
