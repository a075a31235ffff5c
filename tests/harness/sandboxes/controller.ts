import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { SandboxKind } from "../../../harness/sandboxes/registry.js";
import type { SandboxSpec } from "../../../harness/sandboxes/sandbox.js";

const DIST = fileURLToPath(new URL("../../../dist/harness/sandboxes", import.meta.url));

const PROGRAM = `const { folder, kind, spec, command, uid } = JSON.parse(process.argv[1]);
const load = (name) => import(folder + "/" + name + ".js");
const { openHost, openBubblewrap, openDocker } = await load(kind === "docker" ? "docker/docker" : "local/" + kind);
const docker = openDocker && (await (await load("docker/engine")).connectDocker());
if (uid) { process.setgid(uid); process.setuid(uid); }
const sandbox = await (docker ? openDocker(docker, spec) : (openHost ?? openBubblewrap)(spec));
console.log(JSON.stringify(await sandbox.exec(command)));
process.stdin.resume().on("end", () => sandbox.close());`;

/**
 * Another process, which opens a sandbox, runs one command, and holds the sandbox until its stdin ends.
 * `enter` goes before its command line.
 */
export async function startController(
  kind: SandboxKind,
  spec: SandboxSpec,
  command: string,
  uid?: number,
  enter: string[] = [],
) {
  const job = JSON.stringify({ folder: DIST, kind, spec, command, uid });
  const [program, ...words] = [...enter, process.execPath, "--input-type=module", "-e", PROGRAM, job];
  const child = spawn(program, words);
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const complaint = text(child.stderr);
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  if (!Buffer.isBuffer(line)) throw new Error(await complaint);
  return { child, exited, result: JSON.parse(String(line)) };
}
