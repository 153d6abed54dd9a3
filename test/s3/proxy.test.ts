// The hosts under .test are never looked up: a proxy here is asked for each, and refuses.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { resource } from '../../crds/resources.ts';
import { Bucket } from '../../worker/sinks/s3/bucket.ts';
import { listen } from '../iggy/support.ts';
import { IGGY, sinkManifest } from '../operator/installation.ts';

const roleArn = 'arn:aws:iam::123456789012:role/lake';
const withKey = { credentialsSecretRef: { name: 'aws' } };
const withRole = { assumeRole: { roleArn, endpoint: 'https://sts.test' } };
const mounts = async () =>
  new Map(['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map((key) => [key, Buffer.from('test')]));

async function failureThrough(proxyUrl, more) {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-token-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  onTestFinished(() => void vi.unstubAllEnvs());
  await writeFile(join(folder, 'token'), 'token');
  for (const name of ['https_proxy', 'no_proxy', 'NO_PROXY', 'AWS_ACCESS_KEY_ID'])
    vi.stubEnv(name, undefined);
  vi.stubEnv('HTTPS_PROXY', proxyUrl);
  vi.stubEnv('AWS_WEB_IDENTITY_TOKEN_FILE', join(folder, 'token'));
  vi.stubEnv('AWS_ROLE_ARN', roleArn);
  vi.stubEnv('AWS_ENDPOINT_URL_STS', 'https://identity.test');

  const s3 = { bucket: 'lake', endpoint: 'https://s3.test', ...more };
  const { spec } = resource.parse({ ...sinkManifest('lake'), kind: 'S3Sink', spec: { iggy: IGGY, s3 } });
  return new Bucket(spec.s3, spec.retry, mounts).checkReachable('key').catch(({ message }) => message);
}

test.each([
  ['a key', withKey, 's3.test:443'],
  ['a key and a role', { ...withKey, ...withRole }, 'sts.test:443'],
  ['a web identity', {}, 'identity.test:443'],
  ['a web identity and a role', withRole, 'identity.test:443'],
])('with %s, HTTPS_PROXY is used, and its password is never shown', async (_name, more, host) => {
  const seen = new Set();
  const proxy = createServer().on('connect', ({ url }, socket) => {
    seen.add(url);
    socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const message = await failureThrough(`http://user:hush@${await listen(proxy)}`, more);
  expect([...seen]).toEqual([host]);
  expect(message).not.toContain('hush');
  expect(message).toContain('HTTPS_PROXY');
});

test.each([withKey, { ...withKey, ...withRole }])(
  'a mistyped HTTPS_PROXY is named, not quoted (%#)',
  async (more) => {
    const message = await failureThrough('http://user:hush@127.0.0.1:port', more);
    expect(message).not.toContain('hush');
    expect(message).toContain('HTTPS_PROXY');
  },
);
