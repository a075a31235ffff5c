// Serves the site for as long as the pictures take: static files, or the user's command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { extname, join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** @import { CaptureConfig } from "../job.js" */
/** @typedef {{ origin: string, printed(): string, stop(): Promise<void> }} Site */

/** An error in the site, which the worker can fix. Any other error is ours or the machine's. */
export class SiteFault extends Error {}

/**
 * Browsers sniff the other types. With no charset here, the one that a page declares is used.
 * @type {Record<string, string>}
 */
const TYPES = {
  ".html": "text/html",
  ".htm": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};
const OUTPUT_CHARACTERS = 2000;

/**
 * @template Value
 * @param {() => Value} action
 * @param {Value} otherwise
 */
function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

/** @param {string} root */
function staticServer(root) {
  return createServer((request, response) => {
    const [path = "/", query] = (request.url ?? "/").split(/(?=\?)/);
    const place = join(root, posix.normalize(`/${attempt(() => decodeURIComponent(path), path)}`));
    /** @param {string} file */
    const isFile = (file) => attempt(() => statSync(file).isFile(), false);
    const file = [place, join(place, "index.html"), `${place}.html`].find(isFile);
    if (!file) {
      response.writeHead(404, { "content-type": "text/plain" }).end("Not found");
      return;
    }
    if (file === join(place, "index.html") && !path.endsWith("/")) {
      response.writeHead(302, { location: `${path}/${query ?? ""}` }).end();
      return;
    }
    const type = TYPES[extname(file).toLowerCase()];
    response.writeHead(200, type ? { "content-type": type } : {});
    createReadStream(file)
      .on("error", () => response.destroy())
      .pipe(response);
  });
}

/**
 * @param {import("node:net").Server} server
 * @param {number} port
 */
async function listen(server, port) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

async function freePort() {
  const server = createServer();
  const port = await listen(server, 0);
  await once(server.close(), "close");
  return port;
}

/**
 * Returns the loopback address that answers on a port. A server that binds to "localhost" may get IPv4 or IPv6.
 * @param {number} port
 */
async function hostOn(port) {
  for (const host of ["127.0.0.1", "::1"]) {
    const socket = connect(port, host);
    const answers = await once(socket, "connect").then(Boolean, () => false);
    socket.destroy();
    if (answers) return host === "::1" ? "[::1]" : host;
  }
  return null;
}

/**
 * The sandbox's own processes that listen on a port. With no isolation, they are those that share our TMPDIR.
 * @param {number} port
 * @param {boolean} isolated
 */
function listenersOn(port, isolated) {
  /** @param {string} path */
  const read = (path) => attempt(() => readFileSync(path, "latin1"), "");
  const sockets = (read("/proc/net/tcp") + read("/proc/net/tcp6"))
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[3] === "0A" && Number.parseInt(row[1]?.split(":")[1] ?? "", 16) === port)
    .map((row) => `socket:[${row[9]}]`);
  /** @param {string} pid */
  const isOurs = (pid) => isolated || read(`/proc/${pid}/environ`).split("\0").includes(`TMPDIR=${process.env.TMPDIR}`);
  /** @param {string} pid */
  const holds = (pid) =>
    attempt(() => readdirSync(`/proc/${pid}/fd`), []).some((fd) =>
      sockets.includes(attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`), "")),
    );
  const all = existsSync("/proc") ? readdirSync("/proc") : [];
  return all.filter((pid) => /^\d+$/.test(pid) && isOurs(pid) && holds(pid));
}

/**
 * @param {number} port
 * @param {boolean} isolated
 */
async function endListeners(port, isolated) {
  const listeners = listenersOn(port, isolated);
  for (const pid of listeners) attempt(() => process.kill(Number(pid), "SIGKILL"), false);
  for (let tries = 0; listeners.length > 0 && tries < 40 && (await hostOn(port)); tries++) await sleep(50);
}

/**
 * @param {string} command
 * @param {number} port
 * @param {CaptureConfig} job
 * @returns {Promise<Site>}
 */
async function runServer(command, port, { startSeconds, isolated }) {
  const env = { ...process.env, PORT: String(port), BROWSER: "none", NO_COLOR: "1", PYTHONUNBUFFERED: "1" };
  // Its stdin stays open, since some development servers exit when it ends. The watcher ends it if we are killed.
  const script = `{ read -r <&3; kill -KILL 0; } >/dev/null 2>&1 & exec bash -c "$0" 3<&- 2>&1`;
  /** @type {import("node:child_process").StdioOptions} */
  const stdio = ["pipe", "pipe", "ignore", "pipe"];
  const child = spawn("bash", ["-c", script, command], { env, detached: true, stdio });
  let output = "";
  child.stdout?.setEncoding("utf8").on("data", (text) => {
    output = (output + text).slice(-OUTPUT_CHARACTERS);
  });
  const printed = () => (output.trim() ? `It printed:\n${output.trim()}` : "It printed nothing.");
  const stop = async () => {
    attempt(() => child.pid !== undefined && process.kill(-child.pid, "SIGKILL"), false);
    await endListeners(port, isolated);
  };
  const deadline = Date.now() + startSeconds * 1000;
  // A command that exits with 0 may have put its server in the background.
  while (Date.now() < deadline && !child.exitCode && !child.signalCode) {
    const host = await hostOn(port);
    if (host) return { origin: `http://${host}:${port}`, printed, stop };
    await sleep(100);
  }
  await sleep(100);
  const ending = child.signalCode ?? (child.exitCode ? `exit code ${child.exitCode}` : null);
  await stop();
  const what = ending ? `ended with ${ending}` : `did not listen on port ${port} within ${startSeconds} s`;
  throw new SiteFault(`The site's server, \`${command}\`, ${what}. ${printed()}`);
}

/**
 * `onPort` is told the port before anything can fail, so that a random one can be kept out of what is reported.
 * @param {CaptureConfig} job
 * @param {string} command
 * @param {(port: number) => number} onPort
 * @returns {Promise<Site>}
 */
export async function serve(job, command, onPort) {
  if (job.port) {
    // A server that the worker left running may be serving older code.
    await endListeners(job.port, job.isolated);
    if (await hostOn(job.port)) {
      throw new Error(`Port ${job.port} is held by a program that is not the worker's. Stop it, or set another port.`);
    }
  }
  if (command) return runServer(command, onPort(job.port ?? (await freePort())), job);
  const server = staticServer(job.root);
  const port = onPort(await listen(server, job.port ?? 0));
  return { origin: `http://127.0.0.1:${port}`, printed: () => "", stop: async () => void server.close() };
}
