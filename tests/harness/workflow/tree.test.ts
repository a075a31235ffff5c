import { expect, it, onTestFinished } from "vitest";
import { openHost } from "../../../harness/sandboxes/local/host.js";
import type { Sandbox } from "../../../harness/sandboxes/sandbox.js";
import { describeChanges, describeTree } from "../../../harness/workflow/tree/describe.js";
import { changesBetween, foldEntries, takeSnapshot } from "../../../harness/workflow/tree/snapshot.js";

async function open(script: string): Promise<Sandbox> {
  const sandbox = await openHost({ network: false });
  onTestFinished(() => sandbox.close());
  expect(await sandbox.exec(`set -e; ${script}`)).toMatchObject({ exitCode: 0 });
  return sandbox;
}

async function change(sandbox: Sandbox, script: string) {
  const before = JSON.parse(JSON.stringify(await takeSnapshot(sandbox)));
  expect(await sandbox.exec(`set -e; ${script}`)).toMatchObject({ exitCode: 0 });
  return changesBetween(before, await takeSnapshot(sandbox));
}

/** As on busybox or macOS. */
const withPlainFind = (sandbox: Sandbox): Sandbox => ({
  ...sandbox,
  exec: (command, options) =>
    sandbox.exec(`find() { [[ $* != *-printf* ]] && command find "$@"; }\n${command}`, options),
});

it.each([
  ["GNU find", (sandbox: Sandbox) => sandbox],
  ["a plain find", withPlainFind],
])("sees odd names, links and modes, and no caches, with %s", async (_, wrap) => {
  const sandbox = wrap(await open("echo 1 | tee ./-n $'a\\nb' 'c\\d é' run same; ln -s same link; mkfifo pipe"));
  const changes = await change(
    sandbox,
    `echo 2 | tee ./-n $'a\\nb' 'c\\d é' __proto__ constructor; chmod +x run; touch same; ln -sfn gone link
    mkdir -p .git node_modules/x a/__pycache__ env/lib; touch .git/x node_modules/x/y a/__pycache__/z env/{pyvenv.cfg,lib/q}`,
  );
  expect(changes.paths).toEqual(["-n", "__proto__", "a\nb", "c\\d é", "constructor", "link", "run"]);
  const text = await describeChanges(sandbox, changes, 5000);
  expect(text).toContain("+++ b/c\\d é\n@@ -1,1 +1,1 @@\n-1\n+2");
  expect(text).toContain('edited "a\\nb"');
  expect(text).toContain("added constructor");
  expect(text).toContain("run: now executable");
  expect((await takeSnapshot(sandbox)).id).toBe(changes.after.id);
});

it("shows removals, notes binary files, and keeps a small diff whole beside a huge one", async () => {
  const sandbox = await open("echo old > gone; echo a > small");
  const changes = await change(sandbox, "rm gone; echo b > small; seq 20000 > big; printf 'a\\0b' > blob");
  const text = await describeChanges(sandbox, changes, 2000);
  expect(text.length).toBeLessThanOrEqual(2000);
  for (const piece of ["+++ /dev/null\n@@ -1,1 +0,0 @@\n-old", "-a\n+b", "blob: a binary file", "characters cut"])
    expect(text).toContain(piece);
});

it("distrusts a spoiled copy, and falls back on git's history and then on the new content", async () => {
  const commit = "git -c user.name=a -c user.email=a@b commit -qam";
  const sandbox = await open(`git init -q; echo first > kept; git add kept; ${commit} 1; echo first draft > loose`);
  const changes = await change(
    sandbox,
    `echo second | tee kept loose; ${commit} 2; for copy in "$TMPDIR"/.harness-lab-texts/*; do echo forged > "$copy"; done`,
  );
  const text = await describeChanges(sandbox, changes, 2000);
  expect(text).toContain("+++ b/kept\n@@ -1,1 +1,1 @@\n-first\n+second");
  expect(text).toContain("loose: its earlier content is not known. It now reads:\nsecond");
  expect(text).not.toContain("forged");
});

it("folds crowded folders and the deepest levels of a huge tree, and loses no file", () => {
  const paths = ["a", "src/b", "data/1", "data/2", "data/3", "x/y/1", "x/y/z/2"];
  const entries = paths.map((path) => ({ path, kind: "file" as const, stat: null }));
  const { single, folded } = foldEntries(entries, 2, 2);
  expect(single.map(({ path }) => path)).toEqual(["a", "src/b"]);
  expect([...folded].map(([folder, inside]) => `${folder}${inside.length}`)).toEqual(["data/3", "x/y/2"]);
});

it("describes a project within bounds, by its shallow files and its README", async () => {
  const sandbox = await open("mkdir a; touch a/{1..400}.txt z.py; { echo '# Tool'; seq 5000; } > README.md");
  const text = await describeTree(sandbox, 1000);
  expect(text.length).toBeLessThanOrEqual(1000);
  expect(text).toMatch(/^Files:\nREADME.md\nz.py\na\/1.txt\n.*\[and \d+ more\]\n\nThe start of README.md:\n# Tool/s);
});
