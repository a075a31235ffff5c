import { execFileSync, spawn } from "node:child_process";
import { symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { shellEffects } from "../../analysis/patterns/shell-effects.js";
import { readYaml } from "../../benchmark/load/compose/file.js";
import { interpolate } from "../../benchmark/load/compose/variables.js";
import { withoutIgnored } from "../../benchmark/load/docker-ignore.js";
import { readTree } from "../../benchmark/load/file-tree.js";
import { readTaskFile } from "../../benchmark/load/task-file.js";
import { mergeChain } from "../../harness/config/merge-layers.js";
import { tokenise } from "../../harness/models/builtin/tokens.js";
import { PROTOCOLS } from "../../harness/models/protocols/registry.js";
import { emptyDraft } from "../../harness/models/replies/draft.js";
import { parseTextCalls } from "../../harness/models/replies/text-calls.js";
import { parseToolCall } from "../../harness/tools/dispatch.js";
import { defineTool } from "../../harness/tools/tool.js";
import { InputError } from "../../lib/errors.js";
import { globMatcher } from "../../lib/glob.js";
import { readJson, readText } from "../../lib/input/input-files.js";
import { LIMITS } from "../../lib/input/limits.js";
import { checkExpansion, checkRows, withBoundedLines } from "../../store/formats/files/bounds.js";
import { filesInZip } from "../../store/formats/files/zip.js";
import { readResults } from "../../store/formats/read.js";
import { parseNumber } from "../../store/formats/tables/numbers.js";
import { checkOpenLine } from "../../store/journal/journal.js";
import { served } from "../harness/models/served.js";
import { tempFolder, writeFiles } from "../support/files.js";

const nested = (levels: number): string => "[".repeat(levels) + "]".repeat(levels);

/** With a `size`, the rest is a hole, which takes no disk. */
function fileOf(name: string, content: string | Buffer, size?: number): string {
  const path = join(writeFiles(tempFolder(), { [name]: content }), name);
  if (size) truncateSync(path, size);
  return path;
}

async function refused(read: () => unknown, ...said: string[]): Promise<void> {
  const error = await (async () => read())().then(
    () => null,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(InputError);
  for (const words of said) expect(error.message).toContain(words);
}

describe("a file of settings", () => {
  it("is refused by its size alone", async () => {
    const path = fileOf("harness.json", "{}", 2 ** 36);
    await refused(() => readJson(path), path, "128 MiB", "make it smaller");
    await refused(() => readYaml(fileOf("compose.yaml", "a: 1", LIMITS.composeFileBytes + 1)), "1 MiB");
  });

  it("is a pipe only where the user typed its path", async () => {
    const path = join(tempFolder(), "pipe");
    execFileSync("mkfifo", [path]);
    await refused(() => readText(path), path, "a pipe or a device");
    spawn("sh", ["-c", 'echo piped >"$0"', path]);
    expect(readText(path, { mayBePipe: true })).toBe("piped\n");
  });

  it("may be the null device, and no endless one", async () => {
    const link = join(tempFolder(), "prompt.md");
    symlinkSync("/dev/zero", link);
    await refused(() => readText(link), "a pipe or a device");
    await refused(() => readText(link, { mayBePipe: true, limit: "composeFileBytes" }), "1 MiB");
    expect(readText("/dev/null")).toBe("");
  });

  it("nests up to the limit, and no deeper", async () => {
    expect(readJson(fileOf("a.json", nested(LIMITS.nesting)))).toHaveLength(1);
    await refused(() => readJson(fileOf("a.json", nested(LIMITS.nesting + 1))), "a.json", "256 levels");
    await refused(() => readTaskFile(fileOf("task.toml", `${"a.".repeat(20_000)}a = 1`)), "task.toml", "256 levels");
    await refused(() => readTaskFile(fileOf("task.toml", `a = ${nested(20_000)}`)), "task.toml");
    await refused(() => readYaml(fileOf("compose.yaml", nested(LIMITS.nesting + 1))), "256 levels");
    await refused(() => readYaml(fileOf("compose.yaml", "a: &a [*a, *a]")), "256 levels");
    const variable = "${A:-".repeat(300) + "}".repeat(300);
    await refused(
      () =>
        interpolate(
          variable,
          () => undefined,
          () => {},
          "compose.yaml",
        ),
      "256 levels",
    );
  });

  it.each([
    ["lists", (alias: string) => `[${alias}, ${alias}, ${alias}]`],
    ["merges", (alias: string) => `{<<: [${alias}, ${alias}, ${alias}]}`],
  ])("is no bomb of YAML %s", async (_kind, level) => {
    const levels = Array.from({ length: 40 }, (_, at) => `a${at + 1}: &a${at + 1} ${level(`*a${at}`)}`);
    const path = fileOf("compose.yaml", ["a0: &a0 {x: y}", ...levels].join("\n"));
    await refused(() => readYaml(path), path, "limit of 100");
  });

  it("names the line of a YAML key that is repeated", async () => {
    await refused(() => readYaml(fileOf("compose.yaml", "a:\n  b: 1\n  b: 2")), "must be unique at line 3");
  });

  it("extends a bounded chain", async () => {
    const layers = Array.from({ length: LIMITS.extendsChain + 1 }, (_, at) => [
      `h${at}/harness.json`,
      at ? { extends: `../h${at - 1}` } : {},
    ]);
    const folder = writeFiles(tempFolder(), Object.fromEntries(layers));
    expect(mergeChain(join(folder, `h${LIMITS.extendsChain - 1}`), [], []).prompt).toBe(false);
    await refused(() => mergeChain(join(folder, `h${LIMITS.extendsChain}`), [], []), "h100", "limit of 100");
  });
});

it("a rule of .dockerignore has a bounded length", async () => {
  const list = { path: ".dockerignore", kind: "file" as const, bytes: Buffer.alloc(50_000, "a"), executable: false };
  await refused(() => withoutIgnored([list]), ".dockerignore", "4 KiB");
});

it("a glob may end in a run of backslashes", () => {
  const run = "\\".repeat(4);
  expect(["a", "b"].map(globMatcher(["a", `b ${run}`], { ignore: [`a ${run}`] }))).toEqual([true, false]);
});

it("a task's folder is measured before it is read", async () => {
  await refused(() => readTree(join(fileOf("data.bin", "", 2 ** 36), "..")), "data.bin", "2 GiB");
  const folder = writeFiles(tempFolder(), Object.fromEntries([..."abcde"].map((name) => [name, ""])));
  for (const name of "abcde") truncateSync(join(folder, name), LIMITS.fileBytes - 1);
  await refused(() => readTree(folder), folder, "8 GiB");
});

describe("imported results", () => {
  /** One member, a.json, which says that it unpacks to `size`. */
  function zipOf(method: number, packed: Buffer, size: number, checksum = 0): string {
    const words = (...numbers: number[]) => Buffer.from(Uint32Array.from(numbers).buffer);
    const shared = Buffer.concat([Buffer.from([20, 0, 0, 0, method, 0]), words(0, checksum, packed.length, size, 6)]);
    const name = Buffer.from("a.json");
    const local = Buffer.concat([words(0x04034b50), shared, name, packed]);
    const central = Buffer.concat([words(0x02014b50), Buffer.from([20, 0]), shared, Buffer.alloc(14), name]);
    const end = Buffer.concat([words(0x06054b50, 0, 0x10001, central.length, local.length), Buffer.alloc(2)]);
    return fileOf("job.zip", Buffer.concat([local, central, end]));
  }
  const unzip = async (path: string) => (await filesInZip({ path })).get("a.json")?.load?.();
  /** A frame of blocks that each repeat one byte 131,072 times. */
  const zstdOf = (blocks: number) => Buffer.from(`28b52ffd0038${"02001061".repeat(blocks - 1)}03001061`, "hex");

  it("are unpacked no further than the archive says, and not at all if it says too much", async () => {
    const letters = Buffer.alloc(2 ** 18, "a");
    expect((await unzip(zipOf(93, zstdOf(2), letters.length, crc32(letters))))?.equals(letters)).toBe(true);
    await refused(() => unzip(zipOf(93, zstdOf(100_000), 1000)), "a.json", "larger than the archive says");
    await refused(() => unzip(zipOf(8, deflateRawSync(letters), 1000)), "a.json", "larger than the archive says");
    await refused(() => unzip(zipOf(93, zstdOf(8192), 2 ** 30)), "job.zip", "500 times", "unpack it yourself");
    await refused(() => unzip(zipOf(93, zstdOf(24_576), 3 * 2 ** 30)), "a.json", "2 GiB");
  });

  it("are no gzip bomb", async () => {
    const member = gzipSync(Buffer.alloc(2 ** 20, " "));
    const path = fileOf("a.json.gz", Buffer.concat([gzipSync("[{"), ...Array(2000).fill(member)]));
    await refused(() => readResults(path), path, "500 times");
  });

  it("may be large if they are packed as real results are", () => {
    expect(() => [checkExpansion("a.gz", 2 ** 34, 2 ** 27), checkRows("a.csv", LIMITS.rows)]).not.toThrow();
    expect(() => checkRows("a.csv", LIMITS.rows + 1)).toThrow("a.csv has more than the limit of 10,000,000 rows");
  });

  it("are refused as a huge or deep document", async () => {
    await refused(() => readResults(fileOf("a.json", "[{".padEnd(2 ** 17), 2 ** 36)), "a.json", "500 MiB");
    await refused(() => readResults(fileOf("a.jsonl", `{"a": 1}\n{"a": ${nested(9999)}}`)), "line 2", "256 levels");
  });

  it("have no endless line, and nor has a journal", async () => {
    const piece = Buffer.alloc(2 ** 20, "a");
    const drain = (pieces: Buffer[]) => Readable.from(withBoundedLines("a.csv", Readable.from(pieces))).toArray();
    await refused(() => drain(Array(129).fill(piece)), "a.csv", "128 MiB");
    expect(await drain(Array(129).fill(Buffer.concat([piece, Buffer.from("\r")])))).toHaveLength(129);
    await refused(() => checkOpenLine(Array(501).fill(piece), "journal.jsonl", 7), "500 MiB", "byte 7");
  });

  it("are read beside a pipe", async () => {
    const messages = [
      { role: "system", content: "Work." },
      { role: "user", content: "Mend it." },
    ];
    const path = fileOf("a.traj.json", JSON.stringify({ info: { exit_status: "Submitted" }, messages }));
    execFileSync("mkfifo", [join(path, "../results.json")]);
    expect((await readResults(path)).rows).toHaveLength(1);
  });
});

describe("what a model writes", () => {
  it("goes back to it as an error if it nests too deep", () => {
    const tools = new Map([
      ["t", defineTool({ description: "", parameters: z.object({ a: z.unknown() }), run: () => "" })],
    ]);
    const deep = `{"a": ${nested(20_000)}}`;
    expect(parseToolCall({ id: "1", name: "t", arguments: deep }, tools)).toMatchObject({
      error: "protocol",
      text: expect.stringContaining("256 levels"),
    });
    const [call] = parseTextCalls(`<tool_call>{"name": "t", "arguments": ${deep}}</tool_call>`, []).calls;
    expect(parseToolCall({ id: "1", ...call }, tools)).toMatchObject({ error: "protocol" });
  });

  it("is the endpoint's fault if a chunk nests too deep, or the calls never end", async () => {
    const add =
      (delta: object, draft = emptyDraft()) =>
      () =>
        PROTOCOLS.chat.readReply(draft, {})({ choices: [{ delta }] });
    const deep = `data: {"choices":[{"delta":{"extra_content":${nested(20_000)}}}]}\n\n`;
    await expect((await served(() => ({ stream: [deep] }))).complete()).rejects.toMatchObject({ fault: "endpoint" });
    const full = {
      ...emptyDraft(),
      calls: Array(LIMITS.callsInReply).fill({ index: 0, id: "", name: "t", arguments: "" }),
    };
    expect(add({ tool_calls: [{ index: 1 }] }, full)).toThrow("10,000 tool calls");
  });
});

it("long repetition overflows no stack", () => {
  expect(
    interpolate(
      "$A".repeat(20_000),
      () => "a",
      () => {},
      "compose.yaml",
    ),
  ).toHaveLength(20_000);
  expect(parseNumber(`1${"%".repeat(20_000)}`, { mark: ".", proven: new Set(), ambiguous: null }, 1)).toBeNaN();
  expect(shellEffects(`${"env ".repeat(20_000)}sleep 1`)).toEqual([{ kind: "wait" }]);
  expect(tokenise("`${".repeat(20_000), "javascript")).toHaveLength(1);
});
