// A tunnel takes the binary protocol through the proxy of HTTPS_PROXY. The SDK opens its own sockets, so it is given a
// loopback port that leads into a CONNECT tunnel. TLS runs from the SDK to the server, inside the tunnel.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { type AddressInfo, createServer, isIPv6, type Socket } from 'node:net';
import { addAbortSignal, pipeline } from 'node:stream';
import { getProxyForUrl } from 'proxy-from-env';
import { nodeHttp, NoReply, proxyEnvFor } from '../../runtime/http.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Only a cluster's own DNS knows these names, so a proxy outside it could not reach them. */
const SERVICE_NAME = /^[-\w]+$|\.svc(\.cluster\.local)?\.?$/;

const authorityOf = ({ host, port }: Address): string => `${isIPv6(host) ? `[${host}]` : host}:${port}`;

/** Returns the address of the proxy for a server, if it has one. */
export function proxyFor(server: Address): string | undefined {
  const url = new URL(`https://${authorityOf(server)}`);
  const { https_proxy, HTTPS_PROXY } = proxyEnvFor(url) ?? {};
  // The library would also follow ALL_PROXY, which no other client here does.
  if (!(https_proxy || HTTPS_PROXY) || SERVICE_NAME.test(url.hostname)) return undefined;
  return getProxyForUrl(url.href) || undefined;
}

async function connectThrough(proxy: string, server: Address, signal: AbortSignal): Promise<Socket> {
  const { protocol, origin, username, password } = new URL(proxy);
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  const path = authorityOf(server);
  const headers = { host: path, ...(username && { 'proxy-authorization': `Basic ${login}` }) };
  const { request } = protocol === 'https:' ? https : nodeHttp;
  const sent = request(origin, { method: 'CONNECT', path, headers, agent: false, signal }).end();
  const [{ statusCode }, socket] = (await once(sent, 'connect')) as [IncomingMessage, Socket];
  addAbortSignal(signal, socket).on('error', () => {});
  if (statusCode !== 200) throw new Error('The proxy refuses the tunnel.');
  return socket.setNoDelay();
}

/** Gives an address that takes one connection, and leads it to the server. The signal closes everything. */
export async function openTunnel(proxy: string, server: Address, signal: AbortSignal): Promise<Address> {
  // Node's own errors would quote the proxy's address with its password.
  const tunnel = await connectThrough(proxy, server, signal).catch(() =>
    Promise.reject(new NoReply('ERR_PROXY_TUNNEL', 'connecting')),
  );
  const listener = createServer({ noDelay: true }, (socket) => {
    listener.close();
    pipeline(socket, tunnel, socket, () => {});
  });
  const host = '127.0.0.1';
  await once(listener.listen({ host, port: 0, signal }), 'listening', { signal });
  return { host, port: (listener.address() as AddressInfo).port };
}
