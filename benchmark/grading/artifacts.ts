import { posix } from "node:path";
import type Docker from "dockerode";
import { type DockerSandbox, MAIN } from "../../harness/sandboxes/docker/docker.js";
import type { Spool } from "../../harness/sandboxes/docker/spool.js";
import { download, runIn } from "../../harness/sandboxes/docker/transfer.js";
import type { Sandbox, Terminal } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError, messageOf } from "../../lib/errors.js";
import { bytesOf } from "../../lib/files/content.js";
import type { TreeFile } from "../../lib/files/tree.js";
import { globMatcher } from "../../lib/glob.js";
import type { Verifier } from "../load/load-verifier.js";
import type { Artifact } from "../load/task-file.js";

/** An artifact's files, by their paths from the folder that holds it. */
export interface CollectedArtifact {
  source: string;
  files: TreeFile[];
}

/** Harbor copies this folder to the verifier even if the task does not list it. */
const DEFAULT_ARTIFACT: Artifact = { source: "/logs/artifacts", exclude: [], service: MAIN };
const CLEAR_TARGET = `mkdir -p -m 777 "\${TARGET%/*}/" && if [ -z "$IS_FOLDER" ]; then rm -rf "$TARGET"
else mkdir -p "$TARGET" && find "$TARGET/" -mindepth 1 -delete; fi`;

const containerOf = (sandbox: Sandbox, service: string): Docker.Container | undefined =>
  (sandbox as Partial<DockerSandbox>).containers?.get(service);

/** Whether a link stays inside its artifact. One that leads out could point the grader at its own expected answer. */
function staysInside(link: TreeFile, links: ReadonlyMap<string, TreeFile>): boolean {
  const resolved = link.path.split("/").slice(0, -1);
  const remaining = Buffer.from(bytesOf(link)).toString().split("/");
  if (resolved.length === 0 || remaining[0] === "") return false;
  for (let hops = 0; remaining.length > 0; ) {
    const part = remaining.shift() ?? "";
    if (part === "..") resolved.pop();
    else if (part !== "." && part !== "") resolved.push(part);
    if (resolved.length === 0) return false;
    const next = links.get(resolved.join("/"));
    if (!next) continue;
    const target = Buffer.from(bytesOf(next)).toString();
    if (target.startsWith("/") || ++hops > 40) return false;
    resolved.pop();
    remaining.unshift(...target.split("/"));
  }
  return true;
}

export function withDefaultArtifact(listed: readonly Artifact[]): readonly Artifact[] {
  const isListed = listed.some(({ source }) => posix.resolve("/", source) === DEFAULT_ARTIFACT.source);
  return isListed ? listed : [DEFAULT_ARTIFACT, ...listed];
}

/** As with tar's --exclude, a pattern may match at any depth, and a folder takes its content along. */
export function exclusionOf({ exclude }: Artifact): (path: string) => boolean {
  const patterns = exclude
    .map((one) => one.replace(/\/$/, ""))
    .map((one) => (one.startsWith("./") ? one.slice(2) : `**/${one}`));
  return globMatcher(
    patterns.flatMap((one) => [one, `${one}/**`]),
    { dot: true },
  );
}

export async function downloadArtifact(sandbox: Sandbox, artifact: Artifact, spool: Spool): Promise<CollectedArtifact> {
  const { service } = artifact;
  const source = posix.resolve("/", artifact.source);
  const isExcluded = exclusionOf(artifact);
  const wanted = (path: string): boolean => !path.includes("/") || !isExcluded(path.slice(path.indexOf("/") + 1));
  const files = await download(containerOf(sandbox, service) as Docker.Container, source, wanted, spool).catch(
    (error: unknown) => {
      throw new InfrastructureError("sandbox", `The artifact ${source} could not be read: ${messageOf(error)}`);
    },
  );
  const links = new Map(files.filter((file) => file.kind === "link").map((file) => [file.path, file]));
  return { source, files: files.filter((file) => file.kind !== "link" || staysInside(file, links)) };
}

/**
 * Runs the collect hooks and takes the artifacts: those of `main`, then those of the other services. A hook that fails
 * or an artifact that is missing is for the grader to judge. If `isLast`, the agent's processes are frozen in between.
 */
export async function collect(
  verifier: Verifier,
  sandbox: Sandbox,
  isLast: boolean,
  spool: Spool,
  signal: AbortSignal,
): Promise<CollectedArtifact[]> {
  const { collect: hooks = [], separate } = verifier;
  const artifacts = separate ? withDefaultArtifact(separate.artifacts) : [];
  const inMain = ({ service }: { service: string }): boolean => service === MAIN;
  const collected: CollectedArtifact[] = [];
  for (const { command, user, timeout_sec } of hooks.filter(inMain)) {
    await sandbox.freshTerminal(user).exec(command, { timeoutMs: timeout_sec * 1000, signal });
  }
  for (const artifact of artifacts.filter(inMain)) collected.push(await downloadArtifact(sandbox, artifact, spool));
  if ([...hooks, ...artifacts].every(inMain)) return collected;

  const frozen = separate && isLast ? containerOf(sandbox, MAIN) : undefined;
  // A rootless engine may be unable to freeze a container.
  await frozen?.pause().catch(() => frozen.kill());
  try {
    for (const { command, user, timeout_sec, service } of hooks.filter((hook) => !inMain(hook))) {
      const container = containerOf(sandbox, service) as Docker.Container;
      await runIn(container, { command, user, timeoutMs: timeout_sec * 1000 }, signal).catch(() =>
        signal.throwIfAborted(),
      );
    }
    for (const artifact of artifacts.filter((one) => !inMain(one)))
      collected.push(await downloadArtifact(sandbox, artifact, spool));
  } finally {
    await frozen?.unpause().catch(() => {});
  }
  return collected;
}

/** Puts each artifact where it was. A folder replaces what the verifier's image has there. */
export async function uploadArtifacts(
  collected: readonly CollectedArtifact[],
  root: Terminal,
  signal: AbortSignal,
): Promise<void> {
  for (const { source, files } of collected) {
    if (files.length === 0) continue;
    const env = { TARGET: source, IS_FOLDER: files[0]?.kind === "directory" ? "yes" : "" };
    await root.exec(CLEAR_TARGET, { env, signal });
    await root.upload(files, posix.dirname(source));
    if (env.IS_FOLDER) await root.exec('chmod 777 "$TARGET"', { env, signal });
  }
}
