// Notices work outside the work directory, which is not stored. Walking a whole image would take longer than a short
// trial, so only the places where programs get installed and configured are looked at, and those that the task names.
import { posix } from "node:path";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { quote } from "../../lib/text/shell-quote.js";
import { type Listing, listMatches } from "./listing.js";

const IN_HOME = `"$HOME"/* "$HOME"/.{local,cargo}/bin/* "$HOME"/.local/lib/python*/site-packages/* "\${TMPDIR:-/tmp}"/*`;
const IN_SYSTEM = [
  "/* /{etc,home,logs,mnt,opt,srv,usr,var}/* /{opt,srv,var/www,logs/artifacts}/*/* /logs/artifacts/*",
  "/etc/*/*.{conf,cfg,ini,d} /usr/local/{,*/}* /var/{lib,tmp,www}/* /lib/apk/db",
  "/{usr,usr/local,opt/*,opt/*/envs/*}/lib/python*/{site,dist}-packages",
].join(" ");

/** These change whenever a program runs, or makes a temporary file. */
const ALWAYS_CHANGING = /^\/(dev|proc|sys|run|(var\/)?tmp|root|home(\/[^/]+)?)$/;
/** Temporary files, caches, logs and programs' own settings. */
const SCRATCH = /^\/((var\/)?tmp\/|var\/(cache|log)$|logs\/agent$|(root|home(\/[^/]+)?)\/\.[^/]+$)/;
/** These hold installed packages, or settings that change what common programs do. */
const HOME_SETUP =
  /\/\.(bash(rc|_profile)|profile|ssh|gitconfig|npmrc|pip|m2|gem|nvm|pyenv|rustup|bun|deno|node_modules|v?env)$/;
/** An absolute path of plain characters, which needs no quoting in bash. */
const NAMED_PATH = /(?<![\w/.:~<*-])(\/[\w][\w.+-]*)+(?<!\.)/g;
const MAX_NAMED_PATHS = 50;
const MAX_PLACES = 1000;

export const isWithin = (path: string, folder: string): boolean =>
  `${path}/`.startsWith(folder === "/" ? "/" : `${folder}/`);

/** A file that is edited in place leaves no trace on its folder, so the instruction's paths are looked at one by one. */
function namedPlaces(instruction: string, workdir: string): string {
  return [...new Set(instruction.match(NAMED_PATH))]
    .filter((path) => !isWithin(path, workdir) && !/^\/(dev|proc|sys|run)(\/|$)/.test(path))
    .slice(0, MAX_NAMED_PATHS)
    .map((path) => `${path} ${path}/*`)
    .join(" ");
}

/** What lies beside the work directory, and beside each folder above it. */
function neighbours(workdir: string): string {
  const above = posix.dirname(workdir);
  return above === "/" ? "" : `${quote(above)}/* ${neighbours(above)}`;
}

export function listOutside(sandbox: Sandbox, instruction: string, signal: AbortSignal): Promise<Listing> {
  // With no isolation, the rest is the user's own machine, which changes for other reasons.
  if (!SANDBOXES[sandbox.kind].isolates) return listMatches(sandbox, IN_HOME, signal);
  const places = [IN_HOME, IN_SYSTEM, neighbours(sandbox.workdir), namedPlaces(instruction, sandbox.workdir)];
  return listMatches(sandbox, places.join(" "), signal);
}

/** Whether a grader is unlikely to look at a place, unless the task or the agent's work names it. */
export const isScratch = (path: string): boolean => SCRATCH.test(path) && !HOME_SETUP.test(path);

/** The places that differ, with scratch files last. A folder is left out if something in it is named. */
export function changedOutside(before: Listing, after: Listing, workdir: string): string[] {
  const changed = [...new Set([...before.files.keys(), ...after.files.keys()])]
    .filter((path) => before.files.get(path)?.changed !== after.files.get(path)?.changed)
    .sort();
  // In a container, the first write to any file also marks every folder above it as changed.
  const folders = new Set(changed.map((path) => posix.dirname(path)));
  return changed
    .filter((path) => !folders.has(path) && !isWithin(workdir, path))
    .filter((path) => !isWithin(path, workdir) && !ALWAYS_CHANGING.test(path))
    .sort((a, b) => Number(isScratch(a)) - Number(isScratch(b)))
    .slice(0, MAX_PLACES);
}
