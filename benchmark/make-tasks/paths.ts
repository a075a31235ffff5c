import { InputError } from "../../lib/errors.js";

export const TEST_GLOBS = [
  "**/{test,tests,spec,__tests__,__snapshots__,__mocks__,testdata}/**",
  "**/{test_*,*_test,tests,conftest}.py",
  "**/*.{test,spec}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}",
  "**/test.{js,cjs,mjs,ts}",
  "test-*.{js,cjs,mjs}",
  "**/*_{test.go,test.rb,spec.rb,test.c,test.cc,test.cpp,test.sh}",
];

export const DEPENDENCY_GLOBS = [
  "**/{package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-lock.yaml,pnpm-workspace.yaml}",
  "{.npmrc,.yarnrc,.yarnrc.yml}",
  "**/{*requirements*.txt,constraints*.txt,requirements/*.txt}",
  "**/{pyproject.toml,setup.cfg,poetry.lock,uv.lock,Pipfile,Pipfile.lock}",
  "**/{go.mod,go.sum,Cargo.toml,Cargo.lock,Gemfile,Gemfile.lock,pom.xml,composer.json,composer.lock}",
];

/** What the suggested set-up commands read beside those. */
export const PACKAGE_MANAGER_GLOBS = ["patches/*.patch", ".yarn/{releases,plugins,patches}", "go.work"];

const PROSE =
  /\.(md|rst|adoc)$|^(docs?|\.github)\/|(^|\/)(README|CHANGELOG|CHANGES|HISTORY|NEWS|AUTHORS|LICENSE)(\.txt)?$/;
const RUNNER_CONFIG = /^(pytest\.ini|\.mocharc\.\w+|(jest|vitest|ava)\.config\.\w+|\.rspec|phpunit\.xml(\.dist)?)$/;
const COMMAND_FILES: Record<string, string> = {
  npm: "package.json",
  yarn: "package.json",
  pnpm: "package.json",
  make: "Makefile",
  tox: "tox.ini",
  nox: "noxfile.py",
  rake: "Rakefile",
};
const WILDCARDS: Record<string, string> = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

/** Regular expressions that JavaScript and bash read alike, so that the grader and we agree on what a test is. */
export interface PathPattern {
  included: string;
  excepted: string;
}

function expressionOf(glob: string): string {
  let depth = 0;
  const tidy = glob.replace(/^!/, "").replace(/^\.\/|(?<!\/)\/+$/g, "");
  const expression = tidy.replace(/\*\*\/|\*\*|[*?{},.+^$()|[\]\\]/g, (token) => {
    if (token === "{") return ++depth > 0 ? "(" : "";
    if (token === "}") return --depth >= 0 ? ")" : "";
    if (token === ",") return depth > 0 ? "|" : ",";
    return WILDCARDS[token] ?? (token === "]" ? token : `\\${token}`);
  });
  if (depth !== 0) throw new InputError(`The braces in the glob "${glob}" do not match.`);
  return expression;
}

/** A folder covers all that is in it, and a leading ! makes an exception. Exceptions alone apply to the defaults. */
export function pathPattern(given: readonly string[], defaults: readonly string[]): PathPattern {
  const union = (globs: readonly string[]): string =>
    globs.length > 0 ? `^(${globs.map(expressionOf).join("|")})(/.*)?$` : "^$";
  const included = given.filter((glob) => !glob.startsWith("!"));
  return {
    included: union(included.length > 0 ? included : defaults),
    excepted: union(given.filter((glob) => glob.startsWith("!"))),
  };
}

export function matcherOf(pattern: PathPattern): (path: string) => boolean {
  const included = new RegExp(pattern.included, "s");
  const excepted = new RegExp(pattern.excepted, "s");
  return (path) => included.test(path) && !excepted.test(path);
}

export function isProse(path: string): boolean {
  return PROSE.test(path);
}

export function wordsOf(command: string): string[] {
  return command.split(/[\s;&|()'"=]+/).map((word) => word.replace(/^\.\//, ""));
}

/** Whether a file decides what the test command runs. */
export function configuresTests(path: string, command: string): boolean {
  return RUNNER_CONFIG.test(path) || wordsOf(command).some((word) => COMMAND_FILES[word] === path);
}
