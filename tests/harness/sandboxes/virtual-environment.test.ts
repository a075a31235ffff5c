import { execFileSync } from "node:child_process";
import { copyFileSync, linkSync, mkdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";

const DIST = new URL("../../../dist/harness/sandboxes/local/", import.meta.url);
const PROGRAM = `const [module, command] = process.argv.slice(1);
const { openHost, openBubblewrap } = await import(module);
const sandbox = await (openHost ?? openBubblewrap)({ network: false });
process.stdout.write((await sandbox.exec(command)).stdout);
await sandbox.close();`;

/** A Node that shares its folder with another python3, as the system's does. */
function systemNode(): string {
  const prefix = writeFiles(tempFolder(), { "etc/npmrc": "_authToken=secret" });
  mkdirSync(join(prefix, "bin"));
  const node = join(prefix, "bin/node");
  try {
    linkSync(realpathSync(process.execPath), node);
  } catch {
    copyFileSync(process.execPath, node);
  }
  symlinkSync("/bin/false", join(prefix, "bin/python3"));
  return node;
}

/** One in a project's own folder, whose python3 leads through a link elsewhere, as uv and Homebrew make them. */
function virtualEnvironment(): string {
  const folder = writeFiles(tempFolder(), { ".env": "secret", "pip.conf": "secret" });
  execFileSync("python3", ["-m", "venv", "--without-pip", folder]);
  const [python, link] = [join(folder, "bin/python3"), join(tempFolder(), "python3")];
  symlinkSync(realpathSync(python), link);
  rmSync(python);
  symlinkSync(link, python);
  return folder;
}

describe.each(["host", "bubblewrap"] as const)("with a virtual environment active, the %s sandbox", (kind) => {
  needs(kind);
  needs("python");

  it("runs its python3 and our Node, and shows the secrets beside them only on the host", () => {
    const [node, environment] = [systemNode(), virtualEnvironment()];
    const secrets = `'${environment}'/{.env,pip.conf} '${join(node, "../../etc/npmrc")}'`;
    const command = `python3 -c 'import sys; print(sys.prefix)'; command -v node; grep -l secret ${secrets} | wc -l`;
    const output = execFileSync(node, ["--input-type=module", "-e", PROGRAM, `${DIST}${kind}.js`, command], {
      env: { ...process.env, PATH: `${environment}/bin:${process.env.PATH}` },
      encoding: "utf8",
    });
    expect(output.split("\n").map((line) => line.trim())).toEqual([environment, node, kind === "host" ? "3" : "0", ""]);
  });
});
