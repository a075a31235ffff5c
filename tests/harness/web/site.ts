import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

type Route = (response: ServerResponse, url: URL) => unknown;

export const serve =
  (type: string | null, body: string | Buffer, headers: OutgoingHttpHeaders = {}): Route =>
  (response) =>
    response.writeHead(200, { ...(type && { "content-type": type }), ...headers }).end(body);

export const redirect =
  (location: string, headers: OutgoingHttpHeaders = {}): Route =>
  (response) =>
    response.writeHead(302, { location, ...headers }).end();

/** A loopback server that counts who connects. */
export async function startSite(routes: Record<string, Route>) {
  const seen = { connections: 0, requests: [] as IncomingMessage[] };
  const server = createServer((request, response) => {
    seen.requests.push(request);
    const url = new URL(request.url, `http://${request.headers.host}`);
    if (routes[url.pathname]) routes[url.pathname](response, url);
    else response.writeHead(404).end();
  }).on("connection", () => seen.connections++);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = server.address() as AddressInfo;
  return { seen, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
