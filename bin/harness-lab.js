#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { COMMANDS } from "../dist/scripts/cli/catalogue.js";

function usage() {
  const lines = Object.entries(COMMANDS).map(([name, { job }]) => `  ${name.padEnd(15)}${job}`);
  return `Usage: harness-lab <command> [flags]

Find out whether a change to a coding agent's harness helped.

Commands:
${lines.join("\n")}

Example, offline and free:
  harness-lab demo

harness-lab <command> --help shows a command's flags.`;
}

if (process.argv[2] === "help") process.argv.splice(2, 2, ...process.argv.slice(3, 4), "--help");
const [name] = process.argv.splice(2, 1);

if (name === undefined || name === "--help" || name === "-h") {
  console.log(usage());
} else if (name === "--version" || name === "-V") {
  console.log(JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version);
} else if (Object.hasOwn(COMMANDS, name)) {
  await import(`../dist/scripts/${name}.js`);
} else {
  const { suggest } = await import("../dist/lib/errors.js");
  const advice = name.startsWith("-") ? "The command comes before its flags." : suggest(name, Object.keys(COMMANDS));
  console.error(`There is no command "${name}". ${advice}`);
  process.exitCode = 2;
}
