import { messageOf } from "../../lib/errors.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { hashBytes } from "../../lib/hash.js";
import { connectDocker } from "../sandboxes/docker/engine.js";
import { ensureImage, type ImageOptions } from "../sandboxes/docker/images.js";
import { INSTALL_SECONDS, type Installable, installFailure, installScript } from "./install-script.js";
import { entriesOf, isolatedFolder } from "./program.js";

const ENGINE_CHATTER = /^(Step \d+\/|--->|Remov(ing|ed) intermediate|Building harness-lab\/)/;
const KEPT_LINES = 50;

/** The script is encoded, so that no text of the user's is read as part of the Dockerfile. */
function runStep(script: string): string {
  const encoded = Buffer.from(script).toString("base64");
  return `RUN ${JSON.stringify(["bash", "-c", `eval "$(echo ${encoded} | base64 -d)"`])}`;
}

/** The id of `base` with the program installed. Root installs it, and the image's own user is put back afterwards. */
export async function imageWithProgram(
  { program, blobs, component }: Installable,
  base: string,
  options: ImageOptions,
): Promise<string> {
  const docker = await connectDocker();
  const { User: user } = (await docker.getImage(base).inspect()).Config;
  const folder = isolatedFolder(program);
  const install = program.install === undefined ? [] : [runStep(installScript(program.install, folder))];
  const steps = user ? ["USER 0", ...install, `USER ${user}`] : install;
  const dockerfile = Buffer.from([`FROM ${base}`, `COPY files ${folder}`, ...steps, ""].join("\n"));
  const context = async (): Promise<FileEntry[]> => [
    { path: "Dockerfile", kind: "file", bytes: dockerfile, executable: false },
    { path: "files", kind: "directory", bytes: new Uint8Array(), executable: true },
    ...entriesOf(program, blobs).map((entry) => ({ ...entry, path: `files/${entry.path}` })),
  ];
  const name = `harness-lab/agent:${hashBytes(dockerfile)}`;
  let printed: string[] = [];
  let isInstalling = false;
  function onProgress(line: string): void {
    const isStep = /^Step \d+\/\d+ : /.test(line);
    if (isStep) isInstalling = line.includes(" : RUN ");
    if (!ENGINE_CHATTER.test(line)) printed = [...printed.slice(-KEPT_LINES), line];
    options.onProgress(isStep && isInstalling ? `Installing ${component}` : line);
  }
  try {
    const build = { context, timeoutSeconds: INSTALL_SECONDS };
    return await ensureImage(docker, { name, build }, { ...options, onProgress });
  } catch (error) {
    options.signal.throwIfAborted();
    // An engine that went away is no fault of the command's.
    if (!isInstalling || !(await docker.ping().catch(() => false))) throw error;
    const code = /non-zero code: (\d+)$/.exec(messageOf(error))?.[1];
    const ending = code ? `ended with exit code ${code} in the task's image` : `did not finish (${messageOf(error)})`;
    throw installFailure(component, ending, printed.join("\n"));
  }
}
