import { isIP, type Socket } from "node:net";
import { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { Agent, type buildConnector, fetch } from "undici";
import { LIMITS } from "../../lib/input/limits.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import type { HttpServer } from "./server-config.js";

/** Joins stdin and stdout to a TCP connection. Bash does it, because an image need have no other program. */
const PIPE_TO_PORT = `exec 3<>"/dev/tcp/$1/$2" || exit; cat <&0 >&3 2>/dev/null & exec cat <&3`;

async function socketIn(sandbox: Sandbox, host: string, port: string): Promise<Duplex> {
  const channel = await sandbox.openChannel(["bash", "-c", PIPE_TO_PORT, "connection", host, port]);
  const socket = new Duplex({
    read() {},
    write(bytes: Buffer, _encoding, done) {
      channel.write(bytes);
      done();
    },
    destroy(error, done) {
      void channel.kill().then(() => done(error));
    },
  });
  channel.start((bytes) => socket.push(bytes));
  void channel.ended.then((stderr) => (stderr ? socket.destroy(new Error(stderr)) : socket.push(null)));
  return socket;
}

function connectorFor(sandbox: Sandbox): buildConnector.connector {
  return ({ hostname, port, protocol }, connected) => {
    const isSecure = protocol === "https:";
    const servername = isIP(hostname) ? undefined : hostname;
    socketIn(sandbox, hostname, port || (isSecure ? "443" : "80")).then(
      (socket) => connected(null, isSecure ? connectTls({ socket, host: hostname, servername }) : (socket as Socket)),
      (error: Error) => connected(error, null),
    );
  };
}

/** Every connection, redirects included, starts inside the sandbox, so a URL reaches only what the agent could. */
export function httpTransport(sandbox: Sandbox, { transport: kind, url, headers }: HttpServer): Transport {
  const dispatcher = new Agent({
    connect: connectorFor(sandbox),
    maxResponseSize: LIMITS.sandboxFileBytes,
    // An event stream is silent between calls. Each call has its own time limit.
    bodyTimeout: 0,
  });
  const fetchInside = (address: string | URL, init?: object) => fetch(address, { ...init, dispatcher });
  const options = { fetch: fetchInside as unknown as FetchLike, requestInit: { headers } };
  const transport =
    kind === "sse"
      ? new SSEClientTransport(new URL(url), options)
      : new StreamableHTTPClientTransport(new URL(url), options);
  const closeTransport = transport.close.bind(transport);
  transport.close = async () => {
    await closeTransport();
    await dispatcher.destroy();
  };
  return transport;
}
