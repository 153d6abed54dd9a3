import { createRig } from '../support/rig.ts';
import { s3Target } from '../support/targets/s3.ts';

export function message({ payload = '{}', ...fields } = {}) {
  return {
    source: { stream: 'shop', topic: 'orders', partition: 0 },
    offset: 0n,
    timestamp: 1_767_225_600_000_000n,
    originTimestamp: 0n,
    id: '1',
    headers: [],
    ...fields,
    payload: Buffer.from(payload),
  };
}

export const s3Rig = (spec = {}, options = {}) => createRig({ createTarget: s3Target, spec, ...options });

/** The first and the last offset of each object, in the order of their keys. */
export async function spans(target) {
  const spanOf = async (key) => [
    Number(/-(\d{20})-/.exec(key)[1]),
    Number((await target.read(key)).metadata['sluice-last-offset']),
  ];
  return Promise.all((await target.keys()).map(spanOf));
}
