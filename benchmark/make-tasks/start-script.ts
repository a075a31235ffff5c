import type { FileEntry } from "../../lib/files/tree.js";
import { quote } from "../../lib/text/shell-quote.js";

/** The date is fixed, so that every trial of a task sees the same commit. */
const IDENTITY = ["AUTHOR", "COMMITTER"]
  .map((role) => `GIT_${role}_NAME=dev GIT_${role}_EMAIL=dev@example.com GIT_${role}_DATE=2000-01-01T00:00:00Z`)
  .join(" ");

/**
 * Makes the workspace a git repository whose one commit holds these files. What the image left beside them is ignored.
 * It is the task's health check, which is the one command that Harbor's format runs before the agent starts.
 */
export function startScript(workspace: readonly FileEntry[]): string {
  const files = workspace.filter(({ kind }) => kind !== "directory");
  const tops = [...new Set(files.map(({ path }) => path.replace(/\/.*/s, "")))].map((name) =>
    quote(`:(literal)${name}`),
  );
  const commitsPackages = files.some(({ path }) => /(^|\/)node_modules\//.test(path));
  const installed = commitsPackages ? [] : [quote(":(exclude,glob)**/node_modules/**")];
  const add = `git add --force -- ${[...tops, ...installed].join(" ")}`;
  const steps = [
    "rm -rf .git",
    `export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 ${IDENTITY}`,
    "git -c init.defaultBranch=main init --quiet --template=",
    "git config user.name dev",
    "git config user.email dev@example.com",
    "git config gc.auto 0",
    "git config maintenance.auto false",
    ...(tops.length > 0 ? [add] : []),
    "git commit --quiet --allow-empty --message 'Initial commit'",
    "mkdir .git/info",
    "git ls-files --others --directory | sed 's|^|/|' > .git/info/exclude",
  ];
  return `if command -v git > /dev/null; then (${steps.join(" && ")}); fi`;
}
