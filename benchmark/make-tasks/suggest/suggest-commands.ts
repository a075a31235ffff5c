import type { FileEntry } from "../../../lib/files/tree.js";
import { listTree, readEntries } from "../../load/git-tree.js";
import { findRepository, listCommits } from "../history.js";
import { nodeCommands } from "./node.js";
import type { Project, ProjectCommands } from "./project.js";
import { pythonCommands } from "./python.js";

interface Ecosystem {
  /** Its source files. */
  source: RegExp;
  commands(project: Project): ProjectCommands | null;
}

/** No manifest or test is larger. */
const MAX_READ_BYTES = 4 * 2 ** 20;

function goCommands({ has }: Project): ProjectCommands | null {
  return has("go.mod") ? { image: "golang:1-bookworm", setup: "go mod download", testCommand: "go test ./..." } : null;
}

function rustCommands({ has }: Project): ProjectCommands | null {
  if (!has("Cargo.toml")) return null;
  const install = "cargo fetch && { cargo test --workspace --no-run || true; }";
  return { image: "rust:1-bookworm", install, testCommand: "cargo test --workspace --offline" };
}

/** Maven and Gradle fetch some plugins only when a test runs, so the install step runs the tests once. */
function javaCommands({ has }: Project): ProjectCommands | null {
  const image = "maven:3-eclipse-temurin-17";
  if (has("pom.xml")) {
    return { image, install: "mvn -B test -Dmaven.test.failure.ignore", testCommand: "mvn -B --offline test" };
  }
  if (!has("gradlew")) return null;
  const gradle = "bash gradlew --no-daemon --continue";
  return {
    image,
    install: `${gradle} test || true`,
    testCommand: `${gradle} --offline cleanTest test --no-build-cache`,
  };
}

function rubyCommands({ has, paths }: Project): ProjectCommands | null {
  if (!has("Gemfile")) return null;
  const runner = paths.some((path) => path.endsWith("_spec.rb")) ? "rspec" : "rake test";
  return { image: "ruby:3-bookworm", install: "bundle install", testCommand: `bundle exec ${runner}` };
}

function makeCommands({ text }: Project): ProjectCommands | null {
  const target = /^(test|check) *:/m.exec(text("Makefile"))?.[1];
  return target ? { testCommand: `make ${target}` } : null;
}

const ECOSYSTEMS: Ecosystem[] = [
  { source: /\.py$/, commands: pythonCommands },
  { source: /\.([cm]?[jt]sx?|vue|svelte)$/, commands: nodeCommands },
  { source: /\.go$/, commands: goCommands },
  { source: /\.rs$/, commands: rustCommands },
  { source: /\.(java|kt)$/, commands: javaCommands },
  { source: /\.rb$/, commands: rubyCommands },
  { source: /\.(c|cc|cpp|sh)$/, commands: makeCommands },
];

/** Of a project in several languages, the one with the most files is tested. */
export function commandsForFiles(files: readonly FileEntry[]): ProjectCommands | null {
  const contents = new Map(files.filter(({ kind }) => kind === "file").map(({ path, bytes }) => [path, bytes]));
  const paths = [...contents.keys()];
  const project: Project = {
    paths,
    has: (path) => contents.has(path),
    text: (path) => new TextDecoder().decode(contents.get(path)).replaceAll("\r\n", "\n"),
  };
  const size = ({ source }: Ecosystem): number => paths.filter((path) => source.test(path)).length;
  const largestFirst = [...ECOSYSTEMS].sort((a, b) => size(b) - size(a));
  return largestFirst.map(({ commands }) => commands(project)).find((commands) => commands !== null) ?? null;
}

/**
 * Suggests how to install and test the repository that holds `folder`, from the files of the newest commit in `range`.
 * Null if they do not say. It runs none of the repository's code.
 */
export async function suggestCommands(folder: string, range = "HEAD"): Promise<ProjectCommands | null> {
  const repository = await findRepository(folder);
  const [newest] = await listCommits(repository, range);
  const entries = await listTree(repository, newest?.id ?? range);
  const readable = entries.filter(({ size }) => size !== null && size <= MAX_READ_BYTES);
  return commandsForFiles(await readEntries(repository, readable));
}
