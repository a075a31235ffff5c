import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { registryOf } from "../../harness/sandboxes/docker/credentials.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { followProgress } from "../../harness/sandboxes/docker/progress.js";
import { tempFolder, writeFiles } from "./files.js";

export const LOGIN = { username: "ada", password: "p:ss wörd" };
export const ENCODED_LOGIN = Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString("base64");

/** Starts Docker's own registry on a socket, and returns the socket's path. */
async function startStorage(): Promise<string> {
  const folder = tempFolder();
  const socketPath = join(folder, "socket");
  const storage = { filesystem: { rootdirectory: join(folder, "data") } };
  const config = { version: "0.1", storage, http: { net: "unix", addr: socketPath, relativeurls: true } };
  writeFiles(folder, { "config.json": config });
  const registry = spawn("docker-registry", ["serve", join(folder, "config.json")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  onTestFinished(() => void registry.kill());
  await new Promise((resolve, reject) => {
    registry.stderr.on("data", (line) => String(line).includes("listening on") && resolve(null));
    registry.on("exit", () => reject(new Error("docker-registry did not start.")));
  });
  return socketPath;
}

/** A private registry on loopback. As Docker Hub does, it trades LOGIN for a token. `logins` holds each one that it was sent. */
export async function startRegistry() {
  const socketPath = await startStorage();
  const logins: string[] = [];
  const server = createServer(async (incoming, reply) => {
    const { url: path, method, headers } = incoming;
    if (headers.authorization === "Bearer granted") {
      const relayed = request({ socketPath, path, method, headers }, (answer) =>
        answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
      );
      return incoming.pipe(relayed.on("error", () => reply.destroy()));
    }
    if (!path.startsWith("/token")) {
      const challenge = `Bearer realm="http://${headers.host}/token",service="test"`;
      return reply.writeHead(401, { "www-authenticate": challenge }).end();
    }
    // A client that tries OAuth first falls back to a plain login.
    if (method === "POST") return reply.writeHead(404).end();
    if (headers.authorization) logins.push(headers.authorization);
    const isKnown = headers.authorization === `Basic ${ENCODED_LOGIN}`;
    return reply.writeHead(isKnown ? 200 : 401).end(JSON.stringify(isKnown ? { token: "granted" } : {}));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, logins };
}

/** Moves an image from the engine to its registry. */
export async function publish(name: string): Promise<void> {
  const docker = await connectDocker();
  const image = docker.getImage(name);
  const authconfig = { ...LOGIN, serveraddress: registryOf(name) };
  await followProgress(docker, await image.push({ authconfig }), () => {});
  await image.remove();
}
