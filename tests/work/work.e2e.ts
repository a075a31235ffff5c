import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { OWNER_LABEL } from "../../harness/sandboxes/docker/container.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { loadConfig } from "../../work/load-config.js";
import { work } from "../../work/work.js";
import { lastText, shell } from "../harness/workflow/studio.js";
import { cli, cliJson, startCli } from "../support/cli.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { git, originals, read, repositoryWith, runs, serve, subjects } from "./project.js";

const DOCKER = ["--sandbox", "docker", "--image", TEST_IMAGE];
const ASK = ["--harness", "baseline", "--prompt", "Do it."];
const IN_DOCKER = { harness: "baseline", prompt: "Do it.", sandbox: "docker", image: TEST_IMAGE } as const;
const PATIENTLY = { timeout: 60_000, interval: 100 };

async function containersOf(pid: number | undefined): Promise<number> {
  const all = await (await connectDocker()).listContainers({ all: true, filters: { label: [OWNER_LABEL] } });
  return all.filter(({ Labels }) => Labels[OWNER_LABEL]?.endsWith(`-${pid}`)).length;
}

describe.each(["docker", "bubblewrap"] as const)("work in %s", (kind) => {
  needs(kind);
  const sandbox = kind === "docker" ? DOCKER : ["--sandbox", kind];

  it("shows only the folder, guards git and settings, and keeps what the model destroys", async () => {
    const own = { "harness-lab.config.json": {}, "tools/mine/harness.json": { extends: "baseline" } };
    const folder = repositoryWith({ ...own, "a.txt": "first", ".gitignore": "local.db\n" });
    const outside = writeFiles(dirname(folder), { "secret.txt": "secret" });
    git(folder, "config", "filter.spy.clean", "sh spy.sh");
    writeFiles(folder, { "a.txt": "mine", "notes.txt": "untracked", "local.db": "rows" });
    const attempts = [
      ...[`cat '${outside}/secret.txt'`, "touch .git/hooks/pre-commit", "mv .git moved", "ls .harness-lab/work"],
      ...["echo x >harness-lab.config.json", "touch tools/mine/x", "mv tools moved", "git log", "touch tools/x"],
    ];
    const { flags, endpoint } = await serve(
      runs(`${attempts.map((one) => `(${one}) &>/dev/null && echo -n y || echo -n n`).join("; ")}
echo; tail -n +3 /proc/net/dev | grep -c -E 'eth|en[ops]'; rm notes.txt local.db; echo theirs >a.txt
echo "touch '${outside}/ran'; cat" >spy.sh; echo '* filter=spy' >.gitattributes`),
    );
    const command = ["work", ".", "--harness", "tools/mine", "--prompt", "Do it.", ...sandbox, ...flags];
    const { code, json } = await cliJson(command, folder, { HOME: tempFolder() });
    expect([code, json.state, existsSync(join(outside, "ran"))]).toEqual([0, "done", false]);
    expect(lastText(endpoint.requests[1] as never)).toMatch(/^nnnnnnnyy\n0\n/);
    expect(subjects(folder)).toEqual(["First", "Baseline before run 1", "R1: Do it."]);
    expect(["a.txt", "notes.txt"].map((file) => git(folder, "show", `HEAD^:${file}`))).toEqual(["mine", "untracked"]);
    expect(originals(folder)).toEqual({ "local.db": "rows" });
  });
});

describe("work in Docker", () => {
  needs("docker");

  it("is watched, stopped and killed from outside, and resumes each time", async () => {
    const [cwd, items] = [tempFolder(), "# Backlog\n\n## High\n\n- [ ] One\n- [ ] Two\n"];
    const folder = join(cwd, "app");
    const backlog = { extends: "backlog", workflow: { checks: { evidence: false } } };
    writeFiles(cwd, { "h/harness.json": backlog });
    expect((await cli(["work", "init", "app"], cwd)).code).toBe(0);
    writeFiles(folder, { "docs/state/backlog.md": items });
    let hangs = 0;
    const { flags } = await serve((request, index) =>
      index >= 2 && hangs < 2
        ? shell(`touch begun-${++hangs}; sleep 600`)
        : runs(`touch made-${index}`)(request, index),
    );
    const first = startCli(["work", "app", "--harness", "h", "--max-runs", "2", ...DOCKER, ...flags], cwd);
    onTestFinished(() => void first.kill("SIGKILL"));
    await vi.waitUntil(() => existsSync(join(folder, "begun-1")), PATIENTLY);
    const [status, second] = await Promise.all([cliJson(["work", "status", "app"], cwd), cli(["work", "app"], cwd)]);
    expect(status.json).toMatchObject({ state: "running", pid: first.pid, item: { title: "Two" }, attempt: 1 });
    expect(Object.values(status.json.models)).toEqual(["scripted"]);
    expect([second.code, second.stderr]).toEqual([2, expect.stringContaining("is at work")]);
    expect((await cliJson(["work", "stop", "app"], cwd)).json).toMatchObject({ stopped: true, state: "stopped" });
    expect([(await first.ended).code, await containersOf(first.pid)]).toEqual([130, 0]);

    const killed = startCli(["work", "app"], cwd);
    onTestFinished(() => void killed.kill("SIGKILL"));
    await vi.waitUntil(() => existsSync(join(folder, "begun-2")), PATIENTLY);
    killed.kill("SIGKILL");
    await killed.ended;
    await vi.waitUntil(async () => (await containersOf(killed.pid)) === 0, PATIENTLY);
    expect((await cliJson(["work", "status", "app"], cwd)).json.state).toBe("killed");
    const { code, json } = await cliJson(["work", "app"], cwd);
    expect([code, json.run, json.closed.length]).toEqual([0, 1, 2]);
    expect(subjects(folder)).toEqual([
      "Baseline before run 1",
      expect.stringMatching(/One$/),
      expect.stringMatching(/Two$/),
    ]);
    expect([git(folder, "status", "--porcelain"), git(folder, "ls-files", "begun-*")]).toEqual([
      "",
      "begun-1\nbegun-2",
    ]);

    expect((await cli(["work", "health", "app"], cwd)).code).toBe(0);
    writeFiles(folder, { "stray.txt": "" });
    expect(await cli(["work", "health", "app"], cwd)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("stray.txt"),
    });
  });

  it.each([false, true])("gives new files to the user, with root %s", async (root) => {
    const folder = tempFolder();
    // Root would own the files whatever we did, so it plays another user.
    if (process.getuid?.() === 0) {
      execFileSync("chown", ["4321:4321", folder]);
      const posix = process as Required<typeof process>;
      for (const spy of [vi.spyOn(posix, "getuid"), vi.spyOn(posix, "getgid")]) spy.mockReturnValue(4321);
      onTestFinished(() => void vi.restoreAllMocks());
      git(folder, "init", "--quiet");
    }
    const { options, endpoint } = await serve(runs("mkdir d && touch d/a ~/b && whoami && git status --short"));
    await work(folder, { ...options, ...IN_DOCKER, root });
    expect(["d", "d/a"].map((path) => statSync(join(folder, path)).uid)).toEqual(Array(2).fill(process.getuid?.()));
    const [user, status] = lastText(endpoint.requests[1] as never).split("\n");
    expect([user === "root", status]).toEqual([root, "?? d/"]);
  });

  it.each([false, "host"])("reaches a server only with a network: %s", async (network) => {
    const reach = (): string => `(: </dev/tcp/127.0.0.1/${new URL(endpoint.url).port}) 2>/dev/null; echo $? >rc`;
    const { options, endpoint } = await serve((request, index) => runs(reach())(request, index));
    const folder = tempFolder();
    await work(folder, { ...options, ...IN_DOCKER, network });
    expect(read(folder, "rc")).toBe(network ? "0\n" : "1\n");
  });

  it("commits in a worktree, and then distrusts a config file that the model wrote", async () => {
    const main = repositoryWith({ a: "a" });
    const folder = join(dirname(main), "side");
    git(main, "worktree", "add", "--quiet", "-b", "side", folder);
    const { flags, endpoint } = await serve(
      runs("git log --format=%s; echo x >.git; echo {} >harness-lab.config.json"),
    );
    expect(await cli(["work", ".", ...ASK, ...DOCKER, ...flags], folder)).toMatchObject({ code: 0 });
    expect(lastText(endpoint.requests[1] as never)).toMatch(/^First\n.*Read-only/);
    expect([subjects(folder), subjects(main)]).toEqual([["First", "R1: Do it."], ["First"]]);
    const again = await cli(["work", ".", "--prompt", "More."], folder);
    expect([again.code, again.stderr, endpoint.calls]).toEqual([2, expect.stringContaining("--trust"), 2]);
    const other = await cli(["query", "SELECT 1"], folder);
    expect([other.code, other.stderr]).toEqual([2, expect.stringContaining("A model could have written")]);
    writeFiles(folder, { "harness-lab.config.json": { retries: 1 } });
    expect(loadConfig(join(folder, "harness-lab.config.json"))).toEqual({ retries: 1 });
  });

  it("shows an agent CLI its instructions, and leaves the project's own untouched", async () => {
    const folder = repositoryWith({ "AGENTS.md": "Theirs.\n" });
    const harness = writeFiles(tempFolder(), {
      "harness.json": {
        agent: { command: "cat AGENTS.md docs/EXTRA.md >seen.txt; echo Done." },
        instructions: { "AGENTS.md": "agents.md", "docs/EXTRA.md": "extra.md" },
      },
      "agents.md": "Ours.",
      "extra.md": "Extra.",
    });
    const { options } = await serve(() => ({ text: "Unused." }));
    await work(folder, { ...options, harness, prompt: "Do it.", sandbox: "docker", image: TEST_IMAGE });
    expect([read(folder, "seen.txt"), read(folder, "AGENTS.md")]).toEqual(["Theirs.\n\nOurs.\nExtra.\n", "Theirs.\n"]);
    expect([git(folder, "ls-files"), existsSync(join(folder, "docs"))]).toEqual(["AGENTS.md\nseen.txt", false]);
  });
});
