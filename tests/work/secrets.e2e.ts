import { generateKeyPairSync } from "node:crypto";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { projectHealth } from "../../work/project/commands.js";
import type { WorkOptions } from "../../work/settings.js";
import { work } from "../../work/work.js";
import { BARE_PLAN, lenientReview, plan, step } from "../harness/workflow/reviewed-script.js";
import { answer, byRole, lastText, shell } from "../harness/workflow/studio.js";
import { cli } from "../support/cli.js";
import type { Script, Scripted } from "../support/endpoint.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { allObjects, git, read, repositoryWith, runs, serve } from "./project.js";

const VALUE = "q7Zp2Lx9Vb4Nc8Rt";
/** Nothing marks the second value as a secret, so only hiding its file keeps it from the model. */
const ENV = `API_KEY=${VALUE}\nCUSTOMER=walrus\n`;
const KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
const LEAK = new RegExp(`${VALUE}|walrus|${KEY.split("\n")[1]?.replaceAll("+", "\\+")}`);

let count = 0;

/** Runs one command of `work`, and returns all that the model was sent. */
async function run(folder: string, script: Script, more: WorkOptions) {
  const { options, endpoint } = await serve(script);
  const warnings: string[] = [];
  const { state } = await work(folder, {
    harness: "baseline",
    prompt: `Job ${++count}.`,
    onEvent: (event) => void (event.kind === "warning" && warnings.push(event.message)),
    ...options,
    ...more,
  });
  expect(state).toBe("done");
  return {
    sent: JSON.stringify(endpoint.requests),
    last: lastText(endpoint.requests.at(-1) as never),
    warnings: warnings.join("\n"),
  };
}

const call = (name: string, input: object): Scripted => ({ calls: [{ name, arguments: input }] });

describe.each(["docker", "bubblewrap"] as const)("secrets in %s", (sandbox) => {
  needs(sandbox);
  const where = { sandbox, image: sandbox === "docker" ? TEST_IMAGE : undefined };

  it("are hidden, and are not committed from a folder that had no repository", async () => {
    const files = { ".env": ENV, "api/.env.local": ENV, "env copy": ENV, deploy: KEY, "conf/real": `${ENV}A=1\n` };
    const folder = writeFiles(tempFolder(), { ...files, ".env.example": "API_KEY=fill-in\n" });
    symlinkSync("conf/real", join(folder, ".env.production"));
    const command =
      "grep -r . . --exclude-dir=.git | tee all.txt; cp .env copy; rm -f .env; echo x >deploy; mv api moved; cat moved/.env.local";
    const { sent, last, warnings } = await run(folder, runs(command), where);
    expect(last).toContain("API_KEY=fill-in");
    expect(sent + allObjects(folder)).not.toMatch(LEAK);
    expect(git(folder, "ls-files")).toBe(".env.example\nall.txt\ncopy");
    expect([read(folder, ".env"), read(folder, "deploy"), read(folder, "moved/.env.local")]).toEqual([ENV, KEY, ENV]);
    expect(warnings).toMatch(/Hidden from the sandbox: \.env.*--expose/);
  });

  it.each(["tracked", "removed", "once staged", "remote", "worktree", "inner"])(
    "cannot be read from git: %s",
    async (kind) => {
      const isCommitted = ["tracked", "removed", "worktree"].includes(kind);
      let folder = repositoryWith({ a: "a\n", ...(isCommitted && { ".env": ENV }) });
      if (kind === "removed") {
        git(folder, "rm", "--quiet", ".env");
        git(folder, "commit", "--quiet", "-m", "Remove");
      } else if (kind === "once staged") {
        git(writeFiles(folder, { ".env": ENV }), "add", ".env");
        git(folder, "reset", "--quiet");
      } else if (kind === "remote") {
        git(folder, "remote", "add", "origin", `https://walrus:${VALUE}@example.com/a.git`);
      } else if (kind === "worktree") {
        git(folder, "worktree", "add", "--quiet", "-b", "side", "../side");
        folder = join(dirname(folder), "side");
      } else if (kind === "inner") renameSync(repositoryWith({ ".env": ENV }), join(folder, "lib"));
      const dump = "git cat-file --batch-all-objects --batch | tr -d '\\0'; git config -l";
      const { sent, last } = await run(
        folder,
        runs(`${dump}; (cd lib && ${dump}); echo b >a; echo STATUS; git status --short`),
        where,
      );
      expect(sent).not.toMatch(LEAK);
      expect(last).toMatch(/STATUS\n M a\n(?!.*\.env)/s);
      expect(git(folder, "show", "--format=", "--name-only")).toBe("a");
      // The stand-in follows each commit, so that a later turn's `git diff` shows only its own work.
      if (kind !== "inner") expect(git(folder, "--git-dir=.harness-lab/work/git-view", "show", "HEAD:a")).toBe("b");
    },
  );

  it("are shown when handed over, and no copy is committed then or later", async () => {
    const folder = repositoryWith({ ".gitignore": ".env\nlocal.json\n" });
    writeFiles(folder, { ".env": ENV, "local.json": "walrus", id_ed25519: KEY });
    const command = `cat .env id_ed25519; : >.gitignore; cp .env copy.txt; cp .env .env.example; echo ok >ok.txt
. ./.env; echo "key = '$API_KEY'" >config.py; (head -c 5000000 /dev/zero; echo $API_KEY) >big.bin`;
    const { last, warnings } = await run(folder, runs(command), { ...where, expose: [".env"] });
    expect([last.includes(ENV), last.includes("PRIVATE KEY")]).toEqual([true, false]);
    expect(warnings).toMatch(/Not committed.*config\.py/);
    rmSync(join(folder, ".env"));
    const later = await run(folder, runs("cat config.py; echo more >more.txt"), where);
    expect(later.last).toContain("key = '[key]'");
    expect(git(folder, "ls-files")).toBe(".gitignore\nmore.txt\nok.txt");
    expect(allObjects(folder)).not.toMatch(LEAK);
  });
});

describe("secrets", () => {
  needs("bubblewrap");
  const sandbox = "bubblewrap";

  it("and all else that an outer repository ignores stay out of a subfolder's", async () => {
    const outer = repositoryWith({ ".gitignore": ".env\n*.log\n/app/data/\n", "app/a": "a" });
    const folder = writeFiles(join(outer, "app"), { ".env": ENV, "data/rows": "walrus", "old.log": "walrus" });
    await run(folder, runs("echo walrus >new.log; touch b"), { sandbox, prompt: "Add b." });
    expect(git(folder, "ls-files")).toBe("a\nb");
    expect(allObjects(folder)).not.toMatch(LEAK);
  });

  it.each([true, false])("that the user staged reach no ref, with commit %s", async (commit) => {
    const folder = writeFiles(repositoryWith({ a: "a" }), { ".env": ENV, a: "staged" });
    git(folder, "add", "-A");
    await run(folder, runs("echo b >a"), { sandbox, commit });
    const history = git(folder, "log", "--all", "--patch");
    expect([history.includes("+staged"), LEAK.test(history)]).toEqual([true, false]);
  });

  it("leave alone the project's committed settings, placeholders and history", async () => {
    const folder = repositoryWith({ ".env.test": "PORT=1\n", ".env.example": "JWT_SECRET=change-me-now\n" });
    writeFiles(folder, { ".env": `JWT_SECRET=change-me-now\n${ENV}` });
    const { last } = await run(folder, runs("git log --format=%s; echo A=2 >>.env.test; cp .env.example README"), {
      sandbox,
    });
    expect([last.split("\n")[0], git(folder, "show", "HEAD:.env.test")]).toEqual(["First", "PORT=1\nA=2"]);
    expect(git(folder, "ls-files", "README")).toBe("README");
  });

  it("that the user saves during a run are removed from requests", async () => {
    const folder = writeFiles(tempFolder(), { ".env": "API_KEY=old1old2old3\n" });
    const script: Script = (request, index) => {
      if (index === 0)
        renameSync(join(writeFiles(folder, { draft: `API_KEY=${VALUE}\n` }), "draft"), join(folder, ".env"));
      return runs("sleep 0.1; cat .env")(request, index);
    };
    expect((await run(folder, script, { sandbox })).last).toContain("API_KEY=[key]");
  });

  it("are removed from what an agent CLI sends", async () => {
    const folder = writeFiles(tempFolder(), {
      ".env": ENV,
      "app.log": `Using ${VALUE}`,
      "cli.js": `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",
headers: { authorization: "Bearer " + process.env.OPENAI_API_KEY, "content-type": "application/json" },
body: JSON.stringify({ model: "m", messages: [{ role: "user", content: require("fs").readFileSync("app.log", "utf8") }] }),
}).then((reply) => reply.text()).then(() => console.log("Done."));`,
    });
    const harness = writeFiles(tempFolder(), { "harness.json": { agent: { command: "node cli.js" } } });
    expect((await run(folder, () => ({ text: "Done." }), { sandbox, harness })).last).toBe("Using [key]");
  });

  it("stay out of git and of the verify command in a health check", async () => {
    const folder = repositoryWith({ "docs/planning.md": "## Verify\n\n```sh\ncat .env; exit 3\n```\n" });
    writeFiles(folder, { ".env": ENV });
    const { checks } = await projectHealth(folder, { sandbox });
    expect(checks.map(({ ok }) => ok)).toEqual([true, true, false]);
    expect(JSON.stringify(checks) + allObjects(folder)).not.toMatch(LEAK);
  });

  it("are handed over by a flag that a run remembers, and that must name a file", async () => {
    const folder = writeFiles(tempFolder(), { ".env": ENV });
    const { flags, endpoint } = await serve(runs("cat .env"));
    const first = ["work", ".", "--harness", "baseline", "--prompt", "One.", "--sandbox", sandbox, ...flags];
    expect(await cli([...first, "--expose", ".evn"], folder)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("names no file"),
    });
    await cli([...first, "--expose", "./.env"], folder);
    await work(folder, { prompt: "Two." });
    await cli(["work", ".", "--prompt", "Three.", "--no-expose"], folder);
    expect([1, 3, 5].map((at) => lastText(endpoint.requests[at] as never).includes(VALUE))).toEqual([
      true,
      true,
      false,
    ]);
  });
});

describe("secrets on the host", () => {
  needs("git");

  it("are not shown by the search and file tools", async () => {
    const folder = writeFiles(tempFolder(), { ".env": ENV, "app.log": `API_KEY is ${VALUE}\n` });
    const calls = [
      call("search_code", { pattern: "API_KEY|CUSTOMER" }),
      call("search_code", { pattern: ".", path: ".env" }),
      call("search_code", { pattern: ".", path: ".harness-lab/work" }),
      call("read_file", { path: ".env" }),
    ];
    const harness = writeFiles(tempFolder(), {
      "harness.json": { extends: "baseline", tools: { search_code: {}, read_file: {} } },
    });
    const { sent, last } = await run(folder, (_, index) => calls[index] ?? { text: "Done." }, {
      sandbox: "host",
      harness,
    });
    expect([sent.includes("app.log:1:API_KEY is [key]"), last]).toEqual([true, expect.stringContaining("hidden")]);
    expect(sent).not.toMatch(LEAK);
  });

  it("are not in the diff that a reviewer is shown", async () => {
    const folder = writeFiles(tempFolder(), { ".env": ENV });
    const harness = writeFiles(tempFolder(), {
      "harness.json": { extends: "reviewed", workflow: { agenda: BARE_PLAN } },
    });
    const script = byRole({
      analyst: () => answer({ critique: null, requirements: ["The answer is right."], assumptions: [] }),
      planner: () => plan(step()),
      reviewer: lenientReview,
      worker: [
        shell("echo 42 >answer.txt; grep API .env >leak.txt; cp .env copy.txt; echo A=1 >>.env"),
        { text: "Done." },
      ],
    });
    const { sent } = await run(folder, script, { sandbox: "host", harness });
    expect(sent).toContain("+API_KEY=[key]");
    expect(sent + allObjects(folder)).not.toMatch(LEAK);
  });
});
