import { randomBytes } from "node:crypto";
import { describe, expect, it, vi } from "vitest";
import { SANDBOX_KINDS } from "../../../harness/sandboxes/registry.js";
import { MissingFileError } from "../../../harness/sandboxes/sandbox.js";
import { needs } from "../../support/services.js";
import { entry, sharedSandbox } from "./sandboxes.js";

vi.stubEnv("CONTROLLER_SECRET", "hunter2");

describe.each(SANDBOX_KINDS)("a %s sandbox", (kind) => {
  needs(kind);
  const sandbox = sharedSandbox(kind, { env: { FROM_TASK: "it's here" } });
  const exec: Awaited<ReturnType<typeof sandbox>>["exec"] = async (...given) => (await sandbox()).exec(...given);
  const out = async (command: string) => (await exec(command)).stdout;
  const alive = async (pids: string) => out(`ps -o stat= -p ${pids.trim().split(/\s+/).join(",")} | grep -v Z`);

  it("records both streams, the exit code and the duration", async () => {
    const result = await exec("printf out; printf err >&2; sleep 0.05; exit 3");
    expect(result).toMatchObject({ stdout: "out", stderr: "err", exitCode: 3, timedOut: false });
    expect(result.durationMs).toBeGreaterThanOrEqual(50);
  });

  it("starts each command afresh in the work directory, even after it was removed", async () => {
    await exec('export LEFT=1; here=$PWD; cd /; rmdir "$here"; exit');
    expect(await out('pwd; echo "[$LEFT]"')).toBe("/app\n[]\n");
  });

  it("gives commands the task's variables and no pager, and nothing of the controller's", async () => {
    expect(await out('echo "$FROM_TASK" $PAGER $GIT_PAGER')).toBe("it's here cat cat\n");
    expect(await out("env")).not.toContain("hunter2");
    expect(await out("echo $TESTS_DIR $SOLUTION_DIR $VERIFIER_DIR")).toBe("/tests /solution /logs/verifier\n");
  });

  it("gives no stdin unless asked", async () => {
    expect(await out("cat; read line; echo $?")).toBe("1\n");
    expect((await exec("cat", { stdin: Buffer.from("given") })).stdout).toBe("given");
  });

  it("never runs stdin that a command left unread", async () => {
    const stdin = Buffer.concat([Buffer.from("\0touch ran\0\ntouch ran\n".repeat(10_000)), Buffer.of(0xe2)]);
    expect((await exec("exit 4", { stdin })).exitCode).toBe(4);
    expect((await exec("sleep 30", { stdin, timeoutMs: 50 })).timedOut).toBe(true);
    for (const _shell of [1, 2]) {
      expect(await exec("[ -e ran ]", { timeoutMs: 20_000 })).toMatchObject({ exitCode: 1 });
    }
  });

  it("lets a command write to /dev/stderr and /dev/stdout", async () => {
    expect(await exec("echo a >/dev/stderr; echo b >/dev/stdout")).toMatchObject({ stdout: "b\n", stderr: "a\n" });
  });

  it("survives bad syntax, closed streams and a command that signals its group", async () => {
    expect((await exec("echo 'open")).exitCode).toBe(2);
    expect((await exec("exec >&- 2>&-; exit 5")).exitCode).toBe(5);
    expect((await exec("kill 0")).exitCode).toBe(143);
    await expect(exec("echo \0")).rejects.toThrow("NUL");
  });

  it("runs a command far longer than an argument may be", async () => {
    expect(await out(`wc -c <<'END' | tr -d ' '\n${"é'".repeat(400_000)}\nEND`)).toBe("1200001\n");
  });

  it("runs commands side by side", async () => {
    const both = [out("until [ -e go ]; do sleep 0.01; done; echo first"), out("touch go; echo second")];
    expect(await Promise.all(both)).toEqual(["first\n", "second\n"]);
  });

  it("kills a command and its children at the time-out, and keeps what it printed", async () => {
    const result = await exec("trap '' TERM; sleep 60 & echo $$ $!; wait", { timeoutMs: 500 });
    expect(result).toMatchObject({ exitCode: null, timedOut: true, stdout: expect.stringMatching(/^\d+ \d+\n$/) });
    await expect.poll(() => alive(result.stdout)).toBe("");
  });

  it("kills on abort, even a child that left the process group, and throws the reason", async ({ skip }) => {
    skip(process.platform !== "linux" && kind === "host", "needs /proc");
    const controller = new AbortController();
    let pids = "";
    const onOutput = (_stream: string, bytes: Uint8Array) => {
      pids += Buffer.from(bytes);
      controller.abort(new Error("enough"));
    };
    const options = { signal: controller.signal, onOutput };
    await expect(exec("set -m; sleep 60 & echo $$ $!; wait", options)).rejects.toThrow("enough");
    await expect.poll(() => alive(pids)).toBe("");
    await expect(exec("touch late", options)).rejects.toThrow("enough");
    expect((await exec("[ -e late ]")).exitCode).toBe(1);
  });

  it("returns while a background child lives on, and keeps its output out of later commands", async () => {
    const chatter = "until [ -e speak ]; do sleep 0.01; done; echo noise; echo noise >&2; touch spoke; exec sleep 60";
    const pid = await out(`(${chatter}) & echo $!`);
    const later = await exec("touch speak; until [ -e spoke ]; do sleep 0.01; done; echo mine");
    expect(later).toMatchObject({ stdout: "mine\n", stderr: "" });
    expect(await alive(pid)).not.toBe("");
    expect(await (await sandbox()).hasBackground()).toBe(true);
    await exec(`kill -9 ${pid}`);
    await expect.poll(async () => (await sandbox()).hasBackground()).toBe(false);
  });

  it("goes on beside a background child that floods", async () => {
    expect((await exec("yes & echo $! >flooder")).exitCode).toBe(0);
    expect(await out("sleep 0.1; kill $(cat flooder); echo quiet")).toBe("quiet\n");
  });

  it("lets a background child go on after 16 MiB of output", async () => {
    await exec("(until [ -e begin ]; do sleep 0.05; done; head -c 19000000 /dev/zero; touch logged) &");
    await exec("touch begin");
    await expect.poll(() => out("ls logged"), { timeout: 30_000, interval: 200 }).toBe("logged\n");
  });

  it("reopens its channel when a command kills it, and runs that command once", async () => {
    const terminal = (await sandbox()).freshTerminal();
    await terminal.exec("true");
    expect(await terminal.exec("echo once >>count; kill -9 $PPID")).toMatchObject({ exitCode: null, timedOut: false });
    await exec(`kill -9 ${(await terminal.exec("echo $PPID")).stdout}`);
    expect((await terminal.exec("cat count")).stdout).toBe("once\n");
  });

  it("keeps the head and tail of a flood on one line, and says what it dropped", async () => {
    const { stdout } = await exec("printf start; head -c 200000000 /dev/zero; printf end", { maxBytes: 10 });
    expect(stdout).toBe("start\n[... 199999998 bytes of output dropped ...]\n\0\0end");
  });

  it("turns binary output, and a character cut in two, into well-formed text", async () => {
    expect(await out(String.raw`printf 'a\377\037'`)).toBe("a\uFFFD\x1f");
    expect((await exec("printf 😀😀😀😀", { maxBytes: 10 })).stdout.isWellFormed()).toBe(true);
  });

  it.each([0, 3_000_000])("moves a binary file of %i bytes under an awkward name", async (size) => {
    const [path, bytes] = [`-né w/it's $(a)\n${size}`, randomBytes(size)];
    await (await sandbox()).writeFile(path, bytes);
    expect(bytes.equals(await (await sandbox()).readFile(`/app/${path}`))).toBe(true);
  });

  it("refuses a file that is missing, too large or not regular", async () => {
    const { readFile, writeFile } = await sandbox();
    await exec("mkdir folder; mkfifo pipe; echo 12345 >six");
    await expect(readFile("missing")).rejects.toThrow(new MissingFileError("missing: no such file"));
    await expect(readFile("pipe")).rejects.toThrow("not a regular file");
    await expect(readFile("six", 5)).rejects.toThrow("larger than 5 bytes");
    await expect(writeFile("folder", randomBytes(500_000))).rejects.toThrow("not a regular file");
    expect(await readFile("six", 6)).toHaveLength(6);
  });

  it("uploads files, modes, links and empty folders to the fixed paths", async () => {
    const { upload, paths } = await sandbox();
    const script = entry("a/run", "echo ran", { executable: true });
    const files = [script, entry("link", "a/run", { kind: "link" }), entry("empty", "", { kind: "directory" })];
    await upload(files, paths.TESTS_DIR);
    expect(await out('cd "$TESTS_DIR" && ./link && ls')).toBe("ran\na\nempty\nlink\n");
  });
});
