import { resolve } from "node:path";
import { API, type Checker, SymbolFlags, type Symbol as TypeScriptSymbol } from "typescript/sync";

export interface Documented {
  name: string;
  comment: string;
  /** A function's parameters, as `(first, second?)`. It is empty for anything else. */
  parameters: string;
}

export interface Export extends Documented {
  isValue: boolean;
  members: Documented[];
}

function documented(checker: Checker, symbol: TypeScriptSymbol): Documented {
  const [signature] = symbol.flags & SymbolFlags.Value ? checker.getTypeOfSymbol(symbol).getCallSignatures() : [];
  const parameters = signature?.getParameters().map((parameter) => {
    const declaration = parameter.valueDeclaration?.resolve();
    // TypeScript calls a destructured parameter `__0`.
    const name = parameter.name.startsWith("__") ? "options" : parameter.name;
    const isOptional = declaration?.questionToken || declaration?.initializer;
    return `${declaration?.dotDotDotToken ? "..." : ""}${name}${isOptional ? "?" : ""}`;
  });
  const comment = symbol.getDocumentationComment(checker);
  return { name: symbol.name, comment, parameters: parameters ? `(${parameters.join(", ")})` : "" };
}

/** A module's exports with their doc comments. Members are read only for the exports named in `withMembers`. */
export function exportsOf(file: string, ...withMembers: string[]): Export[] {
  const api = new API({ cwd: process.cwd() });
  try {
    const path = resolve(file);
    const program = api.createProgram([path], api.parseConfigFile(resolve("tsconfig.json")).options);
    const { checker } = program.getProject();
    const module = checker.getSymbolAtLocation(program.getSourceFile(path) as never);
    return checker.getExportsOfModule(module as never).map((exported) => {
      const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const isValue = Boolean(symbol.flags & SymbolFlags.Value);
      const typeOf = () => (isValue ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol));
      const properties = withMembers.includes(exported.name) ? typeOf().getProperties() : [];
      const members = properties.map((member) => documented(checker, member));
      return { ...documented(checker, symbol), name: exported.name, isValue, members };
    });
  } finally {
    api.close();
  }
}

export function exportNamed(file: string, name: string): Export {
  const found = exportsOf(file, name).find((one) => one.name === name);
  if (!found) throw new Error(`${file} does not export ${name}.`);
  return found;
}
