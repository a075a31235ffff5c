import { chunksOf, sizeOf } from "../../../lib/files/content.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { archiveInput } from "../docker/archive.js";
import { FileError, MissingFileError, type PathMapping, type Terminal } from "../sandbox.js";
import type { RawResult, RunOptions, ShellPool } from "./shell-pool.js";

const COMMAND_NOT_FOUND = 127;
/** READ's exit code for a missing file. Neither bash nor `head` uses it. */
const NO_SUCH_FILE = 66;
/** The shell takes its requests a byte at a time, so beyond this a pipe to `cat` is quicker. */
const INLINE_WRITE_BYTES = 6000;

/** `read` fails when it meets the end before a NUL or its limit: then it has the whole of a small text file. */
const READ = `[ -e "$TARGET" ] || return ${NO_SUCH_FILE}
[ -f "$TARGET" ] || { echo "not a regular file" >&2; return 1; }
[ -r "$TARGET" ] || { echo "permission denied" >&2; return 1; }
local LC_ALL=C content
if ((BASH_VERSINFO < 5)) || IFS= read -r -d '' -n 65536 content <"$TARGET"; then head -c "$LIMIT" "$TARGET"
else printf %s "$content"; fi`;
const PREPARE_TARGET = `{ [ -f "$TARGET" ] || [ ! -e "$TARGET" ] || ! echo "not a regular file" >&2; } &&
{ [ -d "\${TARGET%/*}/" ] || mkdir -p "\${TARGET%/*}"; }`;
const UNPACK = `[ -d "$TARGET" ] || mkdir -p "$TARGET" && exec tar -xof - -C "$TARGET"`;
const CREATE_ENTRY = {
  file: `${PREPARE_TARGET} && cat >"$TARGET" && chmod "$MODE" "$TARGET"`,
  directory: `mkdir -p "$TARGET"`,
  link: `mkdir -p "\${TARGET%/*}" && ln -sfn "$(cat)" "$TARGET"`,
};

/** Bytes that any bash holds unchanged in a variable, in any locale. */
function isSmallAscii(bytes: Uint8Array): boolean {
  return bytes.length <= INLINE_WRITE_BYTES && bytes.every((byte) => byte > 8 && byte < 127);
}

/** `onLeftover` is told of each command that may have left a process running. */
export function terminalOver(
  pool: Pick<ShellPool, "run">,
  pathMapping: PathMapping | undefined,
  onLeftover?: () => void,
): Terminal {
  const toReal = pathMapping?.toReal ?? String;
  const toShown = pathMapping?.toShown ?? String;
  const onFile = (script: string, path: string, options: RunOptions): Promise<RawResult> => {
    const TARGET = path.startsWith("/") ? toReal(path) : `./${path}`;
    return pool.run(script, { ...options, env: { ...options.env, TARGET } });
  };
  const requireSuccess = (result: RawResult, path: string): void => {
    if (result.exitCode === 0) return;
    // The long-lived shell's line numbers mean nothing to the model, and could differ between trials of a task.
    const cause = toShown(result.stderr.text())
      .replace(/^\S+: line \d+: /gm, "")
      .trim();
    throw new FileError(`${toShown(path)}: ${cause || "the transfer was cut short"}`);
  };
  const createEntry = async (file: TreeFile, directory: string): Promise<void> => {
    const { path, kind, executable } = file;
    const stdin = { length: sizeOf(file), chunks: () => chunksOf(file) };
    const options = { stdin, env: { MODE: executable ? "755" : "644" } };
    requireSuccess(await onFile(CREATE_ENTRY[kind], `${directory}/${path}`, options), path);
  };
  return {
    async exec(command, options) {
      const result = await pool.run(toReal(command), options).catch((error: unknown) => {
        onLeftover?.();
        throw error;
      });
      if (result.leftProcess) onLeftover?.();
      const { stdout, stderr, exitCode, timedOut, durationMs } = result;
      return { stdout: toShown(stdout.text()), stderr: toShown(stderr.text()), exitCode, timedOut, durationMs };
    },
    async readFile(path, maxBytes = LIMITS.sandboxFileBytes) {
      const options = { env: { LIMIT: String(maxBytes + 1) }, maxBytes: maxBytes + 1, inline: true };
      const result = await onFile(READ, path, options);
      if (result.exitCode === NO_SUCH_FILE) throw new MissingFileError(`${toShown(path)}: no such file`);
      requireSuccess(result, path);
      const bytes = result.stdout.bytes();
      if (bytes.length > maxBytes) throw new FileError(`${toShown(path)}: larger than ${maxBytes} bytes`);
      return bytes;
    },
    async writeFile(path, bytes) {
      const result = isSmallAscii(bytes)
        ? onFile(`${PREPARE_TARGET} && printf %s "$TEXT" >"$TARGET"`, path, {
            env: { TEXT: Buffer.from(bytes).toString() },
            inline: true,
          })
        : onFile(`${PREPARE_TARGET} && exec cat >"$TARGET"`, path, { stdin: bytes });
      requireSuccess(await result, path);
    },
    async upload(files, directory) {
      const result = await onFile(UNPACK, directory, { stdin: await archiveInput(files) });
      if (result.exitCode !== COMMAND_NOT_FOUND) return requireSuccess(result, directory);
      // Some minimal images have no tar.
      for (const file of files) await createEntry(file, directory);
    },
  };
}
