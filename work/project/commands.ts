import { existsSync } from "node:fs";
import { join } from "node:path";
import { endingOf, printed } from "../../harness/tools/commands.js";
import { SKILLS, scaffold } from "../../harness/workflow/backlog/layout.js";
import { InputError } from "../../lib/errors.js";
import { existingFolder, lockProject, projectFolder } from "../folder.js";
import { committerOf } from "../git/commits.js";
import { ensureRepository, fromByteString, openRepository, type Repository } from "../git/repository.js";
import { dirtyPaths, type Exclusions } from "../git/staging.js";
import { vetSettings } from "../protection/guard.js";
import { protectFolder } from "../protection/protection.js";
import { checkExposed } from "../protection/secrets.js";
import { prepareLauncher } from "../run/open-sandbox.js";
import { clearOverlay } from "../run/overlay.js";
import { latestRun, refuseNewerState } from "../run/state.js";
import { DEFAULTS, type WorkOptions, workSettings } from "../settings.js";
import { archiveBacklog } from "./archive.js";
import { workHealth } from "./health.js";
import { initWork } from "./init.js";

async function locked<Value>(directory: string, action: () => Promise<Value>): Promise<Value> {
  refuseNewerState(directory);
  const release = lockProject(directory);
  try {
    return await action();
  } finally {
    release();
  }
}

/** Makes the folder, its repository and the files of a backlog, and overwrites nothing. */
export function initProject(given: string, options: { skills?: string[] } = {}): ReturnType<typeof initWork> {
  const directory = projectFolder(given);
  return locked(directory, async () => {
    const made = await initWork(directory, options);
    await ensureRepository(directory, (warning) => made.warnings.push(warning));
    return made;
  });
}

/** Moves the backlog's finished sections to its archive. */
export function archiveProject(given: string): ReturnType<typeof archiveBacklog> {
  const directory = existingFolder(given);
  return locked(directory, () => archiveBacklog(directory));
}

/** What is uncommitted, apart from what `work init` leaves for the first run to commit. */
async function unexpectedChanges(repository: Repository, exclusions: Exclusions): Promise<string[]> {
  const committed = await repository.list(["ls-tree", "-r", "-z", "--name-only", "HEAD"]).catch(() => null);
  if (committed === null && !latestRun(repository.directory)) return [];
  const known = new Set(committed?.map(fromByteString));
  const scaffolded = scaffold(null).map(([path]) => path);
  const isFromInit = (path: string): boolean =>
    !known.has(path) && (scaffolded.includes(path) || path.startsWith(`${SKILLS}/`));
  return (await dirtyPaths(repository, exclusions)).filter((path) => !isFromInit(path));
}

/** Whether a run can start. The verify command runs in a sandbox like that of the latest run. */
export async function projectHealth(given: string, options: WorkOptions = {}): ReturnType<typeof workHealth> {
  const directory = existingFolder(given);
  if (!existsSync(join(directory, ".git")))
    throw new InputError(`${directory} has no repository of its own. \`work init\` makes one.`);
  const { onEvent = () => {}, signal = new AbortController().signal } = options;
  return locked(directory, async () => {
    const repository = await openRepository(directory);
    const settings = workSettings(options, latestRun(directory)?.settings);
    if (options.expose) checkExposed(directory, options.expose);
    clearOverlay(directory);
    const warn = (message: string): void => onEvent({ kind: "warning", message });
    const protection = await protectFolder(repository, { expose: settings.expose, warn, signal });

    async function run(command: string): Promise<{ passed: boolean; output: string }> {
      const vetted = vetSettings(directory, [], settings.trust ?? false);
      const launcher = await prepareLauncher(settings, undefined, { onEvent, signal });
      // A model may have written the command, or what it runs.
      await committerOf(repository, protection, warn).save("Before the verify command");
      const sandbox = await protection.open(launcher, vetted);
      const seconds = settings.commandTimeout ?? DEFAULTS.commandSeconds;
      const ran = await sandbox.exec(command, { timeoutMs: seconds * 1000, signal }).finally(() => sandbox.close());
      return { passed: ran.exitCode === 0, output: protection.secrets.forGit(printed(ran)) + endingOf(ran, seconds) };
    }

    return workHealth(directory, { dirtyPaths: () => unexpectedChanges(repository, protection), run });
  });
}
