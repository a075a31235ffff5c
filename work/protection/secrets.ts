import { realpathSync } from "node:fs";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import { z } from "zod";
import { secretRemover } from "../../harness/models/transport/secrets.js";
import { InputError } from "../../lib/errors.js";
import { hashBytes } from "../../lib/hash.js";
import { isWithin } from "../../lib/paths.js";
import { pathPrefixes, readStored, stateFolder, writeJson } from "../folder.js";
import { fromByteString, type Repository, toByteString } from "../git/repository.js";
import { readSmall, someChunk, withFile } from "./read-files.js";
import { type Content, isSecretFile, isTemplate, looksGenerated, secretValues } from "./secret-files.js";
import { type Listing, rawPath, walkFolder } from "./walk.js";

/** Paths are bytes held as Latin-1, as git's are. */
export interface Secrets {
  /** The secret files that the user has not exposed with `--expose`. */
  hidden: string[];
  /** The secret files that the user has exposed. */
  exposed: string[];
  /** Whether a file is a hidden one, or is now a copy of one. */
  isHidden(path: string): boolean;
  /** Whether git must not store this file. With `blob`, that version of it is judged, and not the one on disk. */
  mustWithhold(path: string, blob?: string): Promise<boolean>;
  /** Removes the values of the hidden files from a text. */
  forModel(text: string): string;
  /** Removes the values of every secret file from a text. */
  forGit(text: string): string;
}

/** By path, all that each secret file has held. A copy stays secret after its original is changed or removed. */
const knownSchema = z.record(z.string(), z.object({ values: z.array(z.string()), hashes: z.array(z.string()) }));

/** A shorter file, such as one that only sets NODE_ENV, can appear in another by chance. */
const SHORTEST_WHOLE_TEXT = 24;
/** A request has many texts, and the files need not be read again for each. */
const REREAD_MS = 20;

/** Hashes the trimmed text, because git's output reaches us without its last line break. */
const digestOf = (content: string): string => hashBytes(content.trim());

function targetOf(place: Buffer): string | null {
  try {
    return realpathSync(place);
  } catch {
    return null;
  }
}

/** Matches a path, a folder above it, or a glob of either. */
function matcherFor(directory: string, pattern: string): (path: string) => boolean {
  const wanted = relative(directory, pattern.startsWith("/") ? pattern : join(directory, pattern));
  const matches = picomatch(wanted || "**", { dot: true });
  return (path) => pathPrefixes(fromByteString(path)).some((step) => step === wanted || matches(step));
}

/** Refuses a mistyped `--expose`, which would leave hidden the file that was meant. */
export function checkExposed(directory: string, patterns: readonly string[]): void {
  const { files } = walkFolder(directory);
  const unmatched = patterns.find((pattern) => ![...files.keys()].some(matcherFor(directory, pattern)));
  if (unmatched !== undefined)
    throw new InputError(
      `--expose ${unmatched} names no file in ${directory}. Give a path or a glob from that folder.`,
    );
}

/** Finds the folder's secret files and records their values. No sandbox may be open. */
export async function findSecrets(
  repository: Repository,
  listing: Listing,
  expose: readonly string[],
): Promise<Secrets> {
  const { directory, git } = repository;
  const knownPath = join(stateFolder(directory), "secrets.json");
  const known = new Map(Object.entries(readStored(knownPath, knownSchema) ?? {}));
  const read = (path: string): Content => readSmall(rawPath(directory, path));
  const committed = (path: string): Promise<Content> =>
    git(["cat-file", "--batch"], { stdin: `HEAD:${path.replaceAll("\n", "?")}\n` }).then((answer) =>
      /^\w+ blob \d+\n/.test(answer) ? answer.slice(answer.indexOf("\n") + 1) : null,
    );
  const paths = [...listing.files.keys()];
  const templates = paths
    .filter((path) => isTemplate(path) && /env|secret|credential/i.test(path) && !path.includes("node_modules/"))
    .flatMap((path) => read(path) ?? []);

  /** Records a file's secret values. One that also occurs in a template is a placeholder, unless it looks generated. */
  function learn(path: string, content: Content, name = path): void {
    if (content === null || content.trim() === "") return;
    const { values = [], hashes = [] } = known.get(path) ?? {};
    const isPlaceholder = (value: string): boolean =>
      templates.some((template) => template.includes(toByteString(value))) && !looksGenerated(value);
    const fresh = secretValues(name, content).filter((value) => !isPlaceholder(value));
    const isOwn = !templates.some((template) => template.trim() === content.trim());
    known.set(path, {
      values: [...new Set([...values, ...fresh])],
      hashes: [...new Set([...hashes, ...(isOwn ? [digestOf(content)] : [])])],
    });
  }

  const files = new Set<string>();
  /** Committed files that have a secret's name and hold only settings. They are part of the project. */
  const ordinary = new Set<string>();
  /** For a file that a link leads to, the link's path. */
  const aliases = new Map<string, string>();
  for (const [path, stats] of listing.files) {
    const target = stats.isSymbolicLink() ? targetOf(rawPath(directory, path)) : null;
    const contentOf = (): Content => (target ? readSmall(Buffer.from(target)) : read(path));
    if (!isSecretFile(path, contentOf)) continue;
    const content = contentOf();
    const isHarmless = content !== null && !content.includes("\0") && secretValues(path, content).length === 0;
    if (isHarmless && (await committed(path))?.trim() === content.trim()) {
      ordinary.add(path);
      continue;
    }
    const real = target && isWithin(target, directory) ? toByteString(relative(directory, target)) : path;
    if (real !== path && isTemplate(real)) continue;
    if (real !== path) aliases.set(real, path);
    learn(real, content, path);
    if (listing.files.get(real)?.isFile() && content !== "") files.add(real);
  }
  learn(".git/config", readSmall(rawPath(repository.commonFolder, "config")));
  writeJson(knownPath, Object.fromEntries(known), 0o600);

  const hashes = new Set([...known.values()].flatMap((one) => one.hashes));
  const sizes = new Set([...files].map((path) => listing.files.get(path)?.size));
  const matchers = expose.map((pattern) => matcherFor(directory, pattern));
  const isExposed = (path: string): boolean =>
    matchers.some((matches) => matches(path) || matches(aliases.get(path) ?? path));
  const isCopy = (content: Content): boolean => content !== null && hashes.has(digestOf(content));
  for (const [path, stats] of listing.files) {
    if (!stats.isFile() || !sizes.has(stats.size) || files.has(path) || ordinary.has(path)) continue;
    if (isCopy(read(path))) files.add(path);
  }
  const hidden = [...files].filter((path) => !isExposed(path)).sort();

  const valuesOf = (isWanted: (path: string) => boolean): string[] =>
    [...known].filter(([path]) => isWanted(path)).flatMap(([, { values }]) => values);
  const exposedValues = new Set(valuesOf(isExposed));
  const removerFor = (values: readonly string[]): ((text: string) => string) => secretRemover([...new Set(values)]);
  const removers = () => ({
    all: removerFor(valuesOf(() => true)),
    hidden: removerFor(valuesOf((path) => !isExposed(path)).filter((value) => !exposedValues.has(value))),
  });
  let remove = removers();
  const lastRead = new Map([...files].map((path) => [path, read(path)]));
  const wholeTexts = [...lastRead.values()]
    .map((content) => content?.trim() ?? "")
    .filter((text) => text.length >= SHORTEST_WHOLE_TEXT && !templates.some((template) => template.includes(text)));
  let readAt = performance.now();

  /** An editor that saves by renaming detaches the mount that hides the file, so reread the files for new values. */
  function current(): ReturnType<typeof removers> {
    if (performance.now() - readAt < REREAD_MS) return remove;
    for (const [path, before] of lastRead) {
      const content = read(path);
      if (content === before) continue;
      lastRead.set(path, content);
      learn(path, content, aliases.get(path));
      writeJson(knownPath, Object.fromEntries(known), 0o600);
      remove = removers();
    }
    readAt = performance.now();
    return remove;
  }

  async function mustWithhold(path: string, blob?: string): Promise<boolean> {
    const stored = blob === undefined ? null : await git(["cat-file", "blob", blob]);
    const content = stored ?? read(path);
    if (files.has(path) || isCopy(content)) return true;
    if (!ordinary.has(path) && isSecretFile(path, () => content)) return true;
    const { all } = current();
    const holds = (text: string): boolean => all(text) !== text;
    if (holds(fromByteString(path))) return true;
    if (content === null) return valuesOf(() => true).length > 0 && someChunk(rawPath(directory, path), holds);
    const text = fromByteString(content);
    const quoted = wholeTexts.filter((whole) => content.includes(whole));
    if (!holds(text) && quoted.length === 0) return false;
    // What the user has already committed in this very file is not given away by a new version of it.
    const before = (await committed(path)) ?? "";
    const fresh = valuesOf(() => true).filter((value) => !before.includes(toByteString(value)));
    return removerFor(fresh)(text) !== text || quoted.some((whole) => !before.includes(whole));
  }

  const hiddenSizes = new Set(hidden.map((path) => Number(listing.files.get(path)?.size)));
  const hiddenHashes = new Set(hidden.flatMap((path) => known.get(path)?.hashes ?? []));
  for (const path of files) if (isExposed(path)) hiddenHashes.delete(digestOf(read(path) ?? ""));

  function isHidden(path: string): boolean {
    if (hidden.includes(path)) return true;
    if (ordinary.has(path) || !hiddenSizes.has(withFile(rawPath(directory, path), (_, bytes) => bytes) ?? 0))
      return false;
    return hiddenHashes.has(digestOf(read(path) ?? ""));
  }

  return {
    hidden,
    isHidden,
    exposed: [...files].filter(isExposed),
    mustWithhold,
    forModel: (text) => current().hidden(text),
    forGit: (text) => current().all(text),
  };
}
