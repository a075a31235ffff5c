// Runs before `npm start` and `npm test`, so that both work on a fresh clone. It can rely on no package.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`harness-lab needs Node 20.19 or later, and this is ${process.version}.`);
  process.exit(1);
}

const isCurrent = ([path, { version, optional }]) =>
  path === "" ||
  optional ||
  (existsSync(new URL(`${path}/package.json`, root)) && read(`${path}/package.json`).version === version);

if (!Object.entries(read("package-lock.json").packages).every(isCurrent)) {
  console.error("Installing dependencies.");
  // No dependency needs its install script. npm's output goes to stderr, to keep --json clean.
  const flags = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  process.exitCode = spawnSync("npm", flags, { cwd: root, stdio: ["ignore", 2, 2] }).status ?? 1;
}
