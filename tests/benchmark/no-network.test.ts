import { chmodSync, readFileSync } from "node:fs";
import { afterEach, describe, expect, it, vi } from "vitest";
import { openSandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { doctor } from "../../experiments/doctor.js";
import { ownSandbox } from "../harness/sandboxes/sandboxes.js";
import { cliJson } from "../support/cli.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { taskWith } from "./trials.js";

afterEach(() => void vi.unstubAllEnvs());

/** As on a machine that denies it /dev/net/tun. */
function breakSlirp(): void {
  const folder = writeFiles(tempFolder(), { slirp4netns: "#!/bin/sh\necho no tun here >&2; exit 1\n" });
  chmodSync(`${folder}/slirp4netns`, 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
}

/** What a task that asks for the network gets. */
async function offer(network?: string) {
  const task = taskWith({ "task.toml": "" });
  const warnings: string[] = [];
  const { signal } = new AbortController();
  const options = { network, hidden: [], signal, onProgress() {}, onWarning: (text: string) => warnings.push(text) };
  const sandboxProvider = await openSandboxProvider({ kind: "bubblewrap", why: "" }, [task], options);
  const { stdout } = await sandboxProvider
    .use(task, ({ exec }) => exec("cat /proc/net/route"))
    .finally(sandboxProvider.close);
  return { routes: stdout.trim().split("\n").length - 1, warnings, image: await sandboxProvider.imageOf(task) };
}

describe("a task that asks for the network under bubblewrap", () => {
  needs("slirp4netns");

  it("gets none with --network none, and is refused a network of Docker's", async () => {
    expect(await offer()).toEqual({ routes: 2, warnings: [], image: "bubblewrap" });
    expect(await offer("none")).toEqual({ routes: 0, warnings: [], image: "no network" });
    await expect(offer("lab")).rejects.toThrow("--network lab needs Docker");
  });

  it("gets none where slirp4netns fails, with the reason", async () => {
    breakSlirp();
    const warnings = [expect.stringMatching(/get none.*no fault of the agent's.*no tun here/)];
    expect(await offer()).toEqual({ routes: 0, warnings, image: "no network" });
    expect(await doctor({ store: tempFolder(), tasks: [taskWith().directory] })).toContainEqual({
      name: "slirp4netns",
      status: "absent",
      detail: expect.stringContaining("no tun here"),
    });
  });

  it("has that reason beside its results, which are not pooled with those that had the network", async () => {
    const [folder, { directory }] = [tempFolder(), taskWith({ "task.toml": "" })];
    const command = [
      "run-benchmark",
      "--tasks",
      directory,
      "--model",
      "builtin",
      "--sandbox",
      "bubblewrap",
      "--name",
      "a",
    ];
    const { PATH } = process.env;
    breakSlirp();
    const { json } = await cliJson(command, folder);
    expect(JSON.stringify(json)).toContain("no tun here");
    const again = await cliJson([...command, "--repeats", "2"], folder, { PATH });
    expect(again.code).not.toBe(0);
    expect(again.stdout + again.stderr).toMatch(/image/);
  });

  it("is unhealthy once its way out has died", async () => {
    const sandbox = await ownSandbox("bubblewrap", { network: true });
    await sandbox.checkHealth();
    const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");
    process.kill(Number(children.find((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "slirp4netns\n")));
    await vi.waitFor(() => expect(sandbox.checkHealth()).rejects.toThrow("lost its network"), 10_000);
  });
});
