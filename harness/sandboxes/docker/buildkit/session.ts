import { randomUUID } from "node:crypto";
import { type Duplex, Readable } from "node:stream";
import { type handleBidiStreamingCall, type handleUnaryCall, Server, ServerCredentials } from "@grpc/grpc-js";
import type Docker from "dockerode";
import type { TreeFile } from "../../../../lib/files/tree.js";
import type { CredentialSource } from "../credentials.js";
import { METHODS, readTrace } from "./protocol.js";
import { type Packet, sendFiles } from "./send-files.js";

export interface BuildInputs {
  dockerfile: TreeFile;
  /** What COPY can see. */
  context: readonly TreeFile[];
  credentials: CredentialSource;
}

export interface Session {
  id: string;
  readTrace(trace: Buffer): string[];
  close(): void;
}

const SERVING = 1;

function serverFor({ dockerfile, context, credentials }: BuildInputs): Server {
  const health: handleUnaryCall<object, object> = (_call, reply) => reply(null, { status: SERVING });
  const login: handleUnaryCall<{ host: string }, object> = async ({ request }, reply) => {
    const { username, password, identitytoken } = (await credentials(request.host)) ?? {};
    reply(null, identitytoken ? { secret: identitytoken } : { username, secret: password });
  };
  const copy: handleBidiStreamingCall<Packet, Packet> = (call) => {
    const wants = (key: string, value: string): boolean => call.metadata.get(key).join() === value;
    // Sending more than BuildKit asks for is harmless, but it asks for .dockerignore before every build.
    const inContext = wants("followpaths", ".dockerignore")
      ? context.filter(({ path }) => path === ".dockerignore")
      : context;
    const files = wants("dir-name", "dockerfile") ? [dockerfile] : inContext;
    Readable.from(sendFiles(files, call.iterator({ destroyOnReturn: false })))
      // gRPC passes the error on to BuildKit, which fails the build with it.
      .on("error", (error) => call.emit("error", error))
      .pipe(call as unknown as Duplex);
  };
  const server = new Server();
  server.addService(METHODS, { health, credentials: login, files: copy });
  return server;
}

/**
 * Opens the connection over which BuildKit fetches a build's files and logins, so that no buildx plugin is needed.
 * dockerode's own session serves no files, and would hand one login to every registry.
 */
export async function openSession(docker: Docker, inputs: BuildInputs): Promise<Session> {
  const id = randomUUID();
  const headers = {
    Upgrade: "h2c",
    "X-Docker-Expose-Session-Uuid": id,
    // Under a shared key, BuildKit would take a file of the same size and time for one that it already has.
    "X-Docker-Expose-Session-Sharedkey": id,
    "X-Docker-Expose-Session-Grpc-Method": Object.values(METHODS).map(({ path }) => path),
  };
  const request = { method: "POST", path: "/session", hijack: true, headers, statusCodes: { 200: true } };
  const socket = await new Promise<Duplex>((resolve, reject) =>
    docker.modem.dial(request, (error, stream) => (error ? reject(error) : resolve(stream as Duplex))),
  );
  const server = serverFor(inputs);
  server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection(socket.on("error", () => {}));
  return {
    id,
    readTrace,
    close() {
      server.forceShutdown();
      socket.destroy();
    },
  };
}
