import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import type Docker from "dockerode";
import { archiveOf } from "../../harness/sandboxes/docker/archive.js";
import { OWNER_LABEL } from "../../harness/sandboxes/docker/container.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { defaultImage, ensureImage, findImage, type ImageOptions } from "../../harness/sandboxes/docker/images.js";
import { ownerTag } from "../../harness/sandboxes/owner.js";
import { DEFAULT_WORKDIR } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError, InputError } from "../../lib/errors.js";
import { imageRecipe, SETUP_SECONDS, type SetupRecipe } from "./setup-recipe.js";

export interface SetupOptions extends ImageOptions {
  secrets: Record<string, string>;
}

/** A shorter secret would be found in the image's files by chance. */
const SHORTEST_SECRET = 8;
const KEPT_OUTPUT = 2 ** 20;
const MARK = "/.harness-lab-setup";
/** Prints each file, link or name that is newer than the mark and holds one of the lines of $NEEDLES. */
const SEARCH = `new() { find / -xdev \\( -cnewer ${MARK} \\) "$@"; }
new -type f -exec grep -lsF -e "$NEEDLES" {} +
{ new -print; new -type l -exec readlink {} \\; ; } | grep -F -e "$NEEDLES"
rm ${MARK}`;

/** Each line of each secret, as it is and as a URL or a config file would encode it. Longest first. */
function needlesOf(secrets: Record<string, string>): string[] {
  const lines = Object.values(secrets).flatMap((value) => value.split(/\r?\n/));
  return lines
    .filter((line) => line.length >= SHORTEST_SECRET && !line.startsWith("-----"))
    .flatMap((line) => [line, encodeURIComponent(line), Buffer.from(line).toString("base64").replace(/=+$/, "")])
    .sort((a, b) => b.length - a.length);
}

export function readSecrets(names: readonly string[]): Record<string, string> {
  const read = (name: string): [string, string] => {
    const value = process.env[name] ?? "";
    if (needlesOf({ value }).length > 0) return [name, value];
    const cause = value ? `is under ${SHORTEST_SECRET} characters, too short to search the image for` : "is not set";
    throw new InputError(`--secret ${name}: the variable ${cause}.`);
  };
  return Object.fromEntries(names.map(read));
}

/** The variables of an exec, unlike a container's or a build's, are no part of what a commit saves. */
async function execute(container: Docker.Container, script: string, env: Record<string, string>, signal: AbortSignal) {
  const Env = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const exec = await container.exec({ Cmd: ["bash", "-c", script], Env, AttachStdout: true, AttachStderr: true });
  const stream = await exec.start({});
  let output = "";
  const sink = new PassThrough({ encoding: "utf8" }).on("data", (text: string) => {
    output = (output + text).slice(-KEPT_OUTPUT);
  });
  container.modem.demuxStream(stream, sink, sink);
  await finished(stream, { signal, writable: false }).finally(() => stream.destroy());
  await finished(sink.end());
  return { output: output.trim(), exitCode: (await exec.inspect()).ExitCode };
}

/** Docker's classic builder has no secrets, so the recipe is carried out in a container, which is then saved. */
async function commitWithSecrets(docker: Docker, recipe: SetupRecipe, options: SetupOptions): Promise<void> {
  const needles = needlesOf(options.secrets);
  const shown = (text: string): string =>
    needles.reduce((rest, needle) => rest.replaceAll(needle, "[secret]"), text).slice(-1000);
  const container = await docker.createContainer({
    Image: await ensureImage(docker, recipe.base ? { name: recipe.base } : defaultImage(), options),
    Cmd: ["sleep", String(2 * SETUP_SECONDS)],
    User: "root",
    WorkingDir: DEFAULT_WORKDIR,
    Labels: { [OWNER_LABEL]: ownerTag() },
    HostConfig: { NetworkMode: options.network, SecurityOpt: ["no-new-privileges"] },
  });
  const timeout = AbortSignal.timeout(SETUP_SECONDS * 1000);
  const signal = AbortSignal.any([options.signal, timeout]);
  try {
    options.onProgress(`Building ${recipe.name}`);
    await container.start();
    // The marker file is backdated, because file times are coarse.
    await execute(container, `touch -d "2 seconds ago" ${MARK}`, {}, signal);
    for (const { files, script } of recipe.steps) {
      await container.putArchive(await archiveOf(files), { path: DEFAULT_WORKDIR });
      const ran = await execute(container, script, options.secrets, signal);
      if (ran.exitCode !== 0) {
        throw new InfrastructureError("sandbox", `The set-up exited with ${ran.exitCode}: ${shown(ran.output)}`);
      }
    }
    const found = await execute(container, SEARCH, { NEEDLES: needles.join("\n") }, signal);
    if (found.output !== "" || found.exitCode !== 0) {
      throw new InputError(
        `The set-up may have left a secret behind, so no image was saved. Have it remove:\n${shown(found.output)}`,
      );
    }
    const [repo, tag] = recipe.name.split(":");
    await container.commit({ repo, tag, changes: `LABEL ${OWNER_LABEL}=""` });
  } catch (error) {
    throw timeout.aborted ? new InfrastructureError("sandbox", `The set-up took over ${SETUP_SECONDS} s.`) : error;
  } finally {
    await container.remove({ force: true, v: true });
  }
}

/** Makes each image once, unless the engine has it. A set-up that fails is an InfrastructureError. */
export function setupImages(options: SetupOptions): (recipe: SetupRecipe) => Promise<void> {
  const made = new Map<string, Promise<void>>();
  async function make(recipe: SetupRecipe): Promise<void> {
    const docker = await connectDocker();
    const plain = imageRecipe(recipe.name, () => recipe.context);
    if (Object.keys(options.secrets).length === 0) await ensureImage(docker, plain, options);
    else if (!(await findImage(docker, recipe.name))) await commitWithSecrets(docker, recipe, options);
  }
  return (recipe) => {
    const image = made.get(recipe.name) ?? make(recipe);
    made.set(recipe.name, image);
    return image;
  };
}
