import { realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { resolve, sep } from "node:path";
import { AFTER_ESCAPE } from "../../lib/redaction/secrets.js";
import { DEFAULT_STORE } from "../../store/paths.js";

/** A slash or backslash, however often it has been JSON-encoded. */
const SLASH = String.raw`(?:\\{0,4}/|\\{1,8})`;
const START = String.raw`(?:(?<![\w.~$)}\]*?\\-])|${AFTER_ESCAPE}|(?<=\s-[A-Za-z]|:-|^-|\n-))`;
const END = String.raw`(?![\p{L}\p{N}_-]|\.[\p{L}\p{N}])`;
const NAME = String.raw`[\p{L}_][\p{L}\p{N}_@-]{0,63}(?:\.[\p{L}\p{N}_-]{1,63}){0,3}`;
const OTHER_HOME = new RegExp(
  String.raw`${START}(?:(?:(?:/mnt)?/[a-z]|/var|/usr)?\\{0,4}/(?:home|Users)\\{0,4}/(${NAME})` +
    String.raw`|[A-Za-z]:${SLASH}(?:[Uu]sers|Documents and Settings)${SLASH}(${NAME}(?:(?: ${NAME}){1,2}(?=\\[^nrt"]|/))?))`,
  "gu",
);
const MAC_TEMP = new RegExp(String.raw`${START}(?:/private)?/var/folders/[\w+-]{2}/[\w+-]{20,40}/T${END}`, "gu");

/** Accounts that images and CI services make. They name nobody, and a trajectory needs them. */
const GENERIC_ACCOUNT =
  /^(?:user|agent|node|ubuntu|debian|runner|app|appuser|sandbox|git|jovyan|linuxbrew|vscode|nonroot|nobody|pwuser|Shared|Public|Default|(?:index|home)\.\w+)$/;
/** A sandbox has these too, and they say nothing of this machine. */
const GENERIC_FOLDER =
  /^(?:\/|[A-Z]:\\|\/(?:app|tests|tmp|logs|solution|testbed|workspace|src|usr|home|var\/tmp|usr\/src\/app))$/;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

function spellings(path: string): string[] {
  try {
    return [...new Set([resolve(path), realpathSync(path)])];
  } catch {
    return [resolve(path)];
  }
}

/** This machine's folders, each with its placeholder, the deepest first. */
function localFolders(store: string | undefined): [folder: string, placeholder: string][] {
  const named = (path: string, placeholder: string): [string, string][] =>
    spellings(path)
      .filter((folder) => !GENERIC_FOLDER.test(folder))
      .map((folder) => [folder, placeholder]);
  const reachable = [...named(process.cwd(), "."), ...named(homedir(), "~")];
  const isReachable = (path: string): boolean => reachable.some(([folder]) => (path + sep).startsWith(folder + sep));
  const stores = store === undefined ? [] : named(store, `./${DEFAULT_STORE}`).filter(([path]) => !isReachable(path));
  return [...reachable, ...stores, ...named(tmpdir(), "$TMPDIR")].sort(([a], [b]) => b.length - a.length);
}

/** Makes local paths relative. Other people's homes are numbered, so that two of them stay apart. */
export function pathMasker(store: string | undefined, count: () => void): (text: string) => string {
  const folders = localFolders(store).map(([folder, placeholder]): [RegExp, string] => {
    const written = folder
      .split(sep)
      .map(escapeRegExp)
      .join(sep === "/" ? String.raw`\\{0,4}/` : SLASH);
    return [new RegExp(START + written + END, "gu"), placeholder];
  });
  const patterns: [RegExp, string][] = [...folders, [MAC_TEMP, "$TMPDIR"]];
  const users = new Map<string, string>();
  const counted = (placeholder: string): string => {
    count();
    return placeholder;
  };
  return (text) => {
    if (!/[/\\]/.test(text)) return text;
    return patterns
      .reduce((result, [pattern, placeholder]) => result.replace(pattern, () => counted(placeholder)), text)
      .replace(OTHER_HOME, (home, unix: string | undefined, windows: string) => {
        const name = unix ?? windows;
        if (GENERIC_ACCOUNT.test(name)) return home;
        if (!users.has(name)) users.set(name, `~user${users.size + 1}`);
        return counted(users.get(name) ?? "~");
      });
  };
}
