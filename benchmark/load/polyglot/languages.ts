import { quote } from "../../../lib/text/shell-quote.js";

/** Something that must be installed, and a command that succeeds if it is. */
export interface Toolchain {
  name: string;
  probe: string;
}

export interface Language {
  name: string;
  /** The extension of the file that the agent fills in. */
  extension: string;
  /** The test command. It must work offline, so it uses no build tool that downloads anything. */
  command(tests: readonly string[]): string;
  /** `manifest` is the text of Cargo.toml, if there is one. */
  toolchains(testText: string, manifest: string): Toolchain[];
  /** Turns on the tests that a student would turn on one by one. */
  enable?(testText: string): string;
  /** Matches the start of a test's definition. */
  test: RegExp;
  /** Marks a file whose tests are not all compiled, and so cannot be counted. */
  conditional?: RegExp;
  /** Shell globs for files that an agent could add to change how the tests run. */
  overrideFiles?: string;
}

const words = (paths: readonly string[]): string =>
  paths.map((path) => (/^\w[\w./-]*$/.test(path) ? path : quote(path))).join(" ");

/** The folder of packages that jest was installed into, where its Babel preset is looked for too. */
const BESIDE_JEST = 'NODE_PATH="$(dirname "$(realpath "$(command -v jest)")")/../.."';
const JARS = '"$CLASSPATH:/usr/local/share/java/*"';
const JUNIT = "org.junit.platform.console.ConsoleLauncher";
const JAVA_LIBRARIES = {
  "JUnit's console launcher": JUNIT,
  AssertJ: "org.assertj.core.api.Assertions",
};
const OPTIONAL_JAVA_LIBRARIES = { "RxJava 2": "io.reactivex.Observable", "org.json": "org.json.JSONObject" };

function cratesOf(manifest: string): string[] {
  const tables = manifest.split(/^(?=\[)/m).filter((table) => /^\[(dev-)?dependencies\]/.test(table));
  return tables.flatMap((table) => table.match(/^[\w-]+(?= *=)/gm) ?? []);
}

export const LANGUAGES: readonly Language[] = [
  {
    name: "cpp",
    extension: ".cpp",
    command: () =>
      "mkdir -p build && g++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -pthread -DEXERCISM_RUN_ALL_TESTS " +
      "*.cpp test/tests-main.cpp -o build/tests && build/tests",
    toolchains: (testText) => [
      { name: "g++", probe: "g++ --version" },
      ...(testText.includes("boost")
        ? [{ name: "Boost", probe: "echo '#include <boost/version.hpp>' | g++ -E -x c++ -" }]
        : []),
    ],
    test: /^TEST_CASE\(/gm,
    conditional: /EXERCISM_INCLUDE_BENCHMARK/,
  },
  {
    name: "go",
    extension: ".go",
    command: () => "go test -count=1 -v ./...",
    toolchains: () => [{ name: "go", probe: "go version" }],
    test: /^func Test(?!Main\b)/gm,
    conditional: /^\/\/go:build/m,
    overrideFiles: "*_test.go",
  },
  {
    name: "java",
    extension: ".java",
    command: () =>
      `rm -rf build && javac -encoding UTF-8 -d build -cp ${JARS} $(find src -name '*.java') && ` +
      `java -cp build:${JARS} ${JUNIT} --scan-classpath build --include-classname '.*' --disable-ansi-colors`,
    toolchains: (testText) => [
      { name: "javac", probe: "javac -version" },
      ...[
        ...Object.entries(JAVA_LIBRARIES),
        ...Object.entries(OPTIONAL_JAVA_LIBRARIES).filter(([, type]) => testText.includes(type.replace(/\w+$/, ""))),
      ].map(([name, type]) => ({ name, probe: `javap -cp ${JARS} ${type}` })),
    ],
    enable: (testText) => testText.replace(/^[ \t]*@(Disabled|Ignore)\b(\("[^"\n]*"\))?[ \t]*(\r?\n)?/gm, ""),
    test: /^[ \t]*@Test\b/gm,
    overrideFiles: "src/test",
  },
  {
    name: "javascript",
    extension: ".js",
    command: (tests) => `${BESIDE_JEST} jest --runTestsByPath ${words(tests)}`,
    toolchains: () => [
      { name: "jest", probe: "command -v jest" },
      {
        name: "@exercism/babel-preset-javascript",
        probe: `${BESIDE_JEST} node -e 'require.resolve("@exercism/babel-preset-javascript")'`,
      },
    ],
    enable: (testText) => testText.replace(/(?<![\w.$])x(test|it|describe)(?=[(.])/g, "$1"),
    test: /^[ \t]*(test|it)\(/gm,
    overrideFiles: "jest.config.* .babelrc* __mocks__",
  },
  {
    name: "python",
    extension: ".py",
    command: (tests) => `python3 -B -m unittest ${words(tests)}`,
    toolchains: () => [{ name: "python3", probe: "python3 --version" }],
    test: /^[ \t]+def test/gm,
    overrideFiles: "unittest unittest.py __pycache__",
  },
  {
    name: "rust",
    extension: ".rs",
    command: () => "cargo test --offline -- --include-ignored",
    toolchains: (_testText, manifest) => [
      { name: "cargo", probe: "cargo --version" },
      ...cratesOf(manifest).map((crate) => ({
        name: `the crate ${crate}`,
        probe: `ls "\${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/${crate}-[0-9]*`,
      })),
    ],
    test: /^[ \t]*#\[test\]/gm,
    conditional: /#\[cfg\(feature/,
    overrideFiles: "tests .cargo",
  },
];
