import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { API, SymbolFlags, type Type } from "typescript/sync";
import { releasedList, type Surface } from "./released.js";

/** Levels of members below an export. */
const DEPTH = 2;

/** The words that users were shown as code: in the manual, in the notebooks, and as flags, which are options in camelCase. */
function documentedNames(): Set<string> {
  const read = (folder: string, extension: string) =>
    readdirSync(folder)
      .filter((name) => name.endsWith(extension))
      .map((name) => readFileSync(`${folder}/${name}`, "utf8"));
  // The other reference pages list JSON fields, keys and columns, whose names internal members also have.
  const pages = [...read(".", "README.md"), ...read("docs", ".md"), ...read("docs/reference", "library.md")];
  const code = pages.flatMap((page) => page.match(/```[\s\S]*?```|`[^`]+`/g) ?? []);
  const flags = readFileSync("tests/compatibility/released/commands.txt", "utf8");
  const options = flags.replace(/--(no-)?/g, "").replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
  const text = [...code, ...read("scripts/notebooks", ".ts"), options].join(" ");
  return new Set([...(text.match(/\w+/g) ?? []), ...(text.match(/[\w-]+/g) ?? [])]);
}

/**
 * Each export of index.ts, with the public members and literal values of its type, parameters and result. A name is
 * public if the docs show it, or if it was released in that place, so shortening the docs withdraws nothing.
 */
export function librarySurface(): Surface {
  const api = new API({ cwd: process.cwd() });
  try {
    const entry = resolve("index.ts");
    const program = api.createProgram([entry], api.parseConfigFile(resolve("tsconfig.json")).options);
    const { checker } = program.getProject();
    const surface: Surface = {};
    const documented = documentedNames();
    const released = releasedList("library");
    const isPublic = (path: string, word: string, listed = word) =>
      documented.has(word) || released[path]?.includes(listed);
    const add = (path: string, name: string) => {
      surface[path] = [...(surface[path] ?? []), name];
    };

    function walk(type: Type, path: string, depth: number): void {
      if (type.isUnionType()) for (const member of type.getTypes()) walk(member, path, depth);
      else if (type.isStringLiteralType()) {
        if (isPublic(path, type.value, `"${type.value}"`)) add(path, `"${type.value}"`);
      } else if (checker.isArrayType(type)) walk(type.getNumberIndexType() as Type, `${path}[]`, depth);
      else if (depth > 0 && (type.isObjectType() || type.isIntersectionType()) && !checker.isArrayLikeType(type)) {
        for (const signature of type.getCallSignatures()) {
          for (const [at, parameter] of signature.getParameters().entries())
            walk(checker.getTypeOfSymbol(parameter), `${path}(${at + 1})`, 1);
          const result = checker.getReturnTypeOfSignature(signature);
          walk(checker.getAwaitedType(result) ?? result, `${path}()`, 1);
        }
        for (const member of type.getProperties()) {
          // Those of Node, zod and the language are not ours to keep.
          if (member.declarations.some(({ path }) => /node_modules|^bundled:|\/lib\.[\w.]+\.d\.ts$/.test(path)))
            continue;
          if (!isPublic(path, member.name)) continue;
          add(path, member.name);
          walk(checker.getTypeOfSymbol(member), `${path}.${member.name}`, depth - 1);
        }
      }
    }

    const module = checker.getSymbolAtLocation(program.getSourceFile(entry) as never);
    for (const exported of checker.getExportsOfModule(module as never)) {
      const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const isType = symbol.flags & SymbolFlags.Type;
      add(`export ${exported.name}`, symbol.flags & SymbolFlags.Value || !isType ? "value" : "type");
      if (exported.name === "z") continue;
      walk(isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol), exported.name, DEPTH);
    }
    return surface;
  } finally {
    api.close();
  }
}
