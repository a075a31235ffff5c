import { parse } from "smol-toml";
import { z } from "zod";
import { quoteIfNeeded } from "../../../lib/text/shell-quote.js";
import type { Project, ProjectCommands } from "./project.js";

const anyTable = z.record(z.string(), z.unknown()).catch({});
const groups = z
  .record(z.string(), z.array(z.union([z.string(), z.object({ "include-group": z.string() })])))
  .catch({});
const poetrySchema = z.object({
  "dev-dependencies": anyTable,
  group: z.record(z.string(), z.object({ dependencies: anyTable })).catch({}),
});
const pyprojectSchema = z.object({
  project: z
    .object({ name: z.string(), dependencies: z.array(z.string()).catch([]), "optional-dependencies": groups })
    .nullable()
    .catch(null),
  "dependency-groups": groups,
  tool: z.object({ poetry: poetrySchema }).nullable().catch(null),
});
const lockSchema = z.object({
  package: z.array(z.object({ name: z.string(), version: z.string().optional() })).catch([]),
});
type Groups = z.output<typeof groups>;

const PIP = "python3 -m pip install";
const FOR_TESTS = /(^|[-_/])(tests?|testing)([-_/.]|$)/;
const FOR_DEVELOPMENT = /(^|[-_/])dev(elopment)?([-_/.]|$)/;
const REQUIREMENTS_FILE = /^(tests?\/)?([\w-]*requirements[\w-]*|requirements\/[\w-]+)\.txt$/;
/** A line of a requirements file that installs a folder of the project. */
const LOCAL_REQUIREMENT = /^(-e +)?(file:)?\./m;

function tomlOf(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return {};
  }
}

/** The names that are for tests or, if there are none, for development. */
function forTests(names: readonly string[]): string[] {
  const own = names.filter((name) => FOR_TESTS.test(name));
  // Of "tests" and "tests-random", the first is the plain suite.
  const plain = own.filter((name) => /^(tests?|testing)$/.test(name));
  return [plain, own].find((some) => some.length > 0) ?? names.filter((name) => FOR_DEVELOPMENT.test(name));
}

function requirementsIn(all: Groups, names: readonly string[], seen: readonly string[] = []): string[] {
  return names
    .filter((name) => !seen.includes(name))
    .flatMap((name) => all[name] ?? [])
    .flatMap((one) =>
      typeof one === "string" ? one : requirementsIn(all, [one["include-group"]], [...seen, ...names]),
    );
}

/** The plain lines of `deps` in tox's default environment. */
function toxRequirements(ini: string): string[] {
  const section = /^\[testenv\]\n((?:(?!\[).*\n)*)/m.exec(`${ini}\n`)?.[1] ?? "";
  const deps = /^deps *=(.*\n(?:[ \t].*\n)*)/m.exec(section)?.[1] ?? "";
  return deps
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => /^\w[\w.[\],<>=!~ -]*$/.test(line));
}

const packageOf = (requirement: string): string =>
  (/^[\w.-]+/.exec(requirement)?.[0] ?? "").toLowerCase().replace(/[_.]/g, "-");

/** What the tests need, at the versions in uv.lock, and which extras of the project they need. */
function declaredNeeds({ text }: Project): { packages: string[]; extras: string[] } {
  const { project, tool, "dependency-groups": declared } = pyprojectSchema.parse(tomlOf(text("pyproject.toml")));
  const optional = project?.["optional-dependencies"] ?? {};
  const poetry = tool?.poetry.group ?? {};
  const inSetupFiles = /["'\s](tests?|testing|dev)["']?\s*[:=]/g;
  const legacyExtras = [...(text("setup.py") + text("setup.cfg")).matchAll(inSetupFiles)].map(([, name = ""]) => name);
  const extras = forTests([...new Set([...Object.keys(optional), ...legacyExtras])]);
  const settings = ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"].map(text).join("\n");
  const listed = [
    ...(project?.dependencies ?? []),
    ...requirementsIn(optional, extras),
    ...requirementsIn(declared, forTests(Object.keys(declared))),
    ...Object.keys(tool?.poetry["dev-dependencies"] ?? {}),
    ...forTests(Object.keys(poetry)).flatMap((name) => Object.keys(poetry[name]?.dependencies ?? {})),
    ...toxRequirements(text("tox.ini")),
    ...(/--cov\b/.test(settings) ? ["pytest-cov"] : []),
    "pytest",
  ];
  const locked = lockSchema.parse(tomlOf(text("uv.lock"))).package;
  const pinned = (requirement: string): string => {
    const [only, ...others] = locked.filter(({ name }) => name === packageOf(requirement));
    const canPin = only?.version && others.length === 0 && !/[;[@]/.test(requirement);
    return canPin ? `${only.name}==${only.version}` : requirement;
  };
  // An extra may name the project itself, whose published release could hold the solution.
  const others = listed.filter((requirement) => packageOf(requirement) !== packageOf(project?.name ?? ""));
  return { packages: [...new Set(others.map(pinned))], extras };
}

export function pythonCommands(project: Project): ProjectCommands | null {
  const { has, paths, text } = project;
  if (!paths.some((path) => /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/.test(path))) return null;
  // pytest also runs unittest's tests, but finds no file of these names by itself.
  const testCommand = ["python3 -m pytest -q", ...["tests.py", "test.py"].filter(has)].join(" ");
  const { packages, extras } = declaredNeeds(project);
  const files = paths.filter((path) => REQUIREMENTS_FILE.test(path));
  const chosen = [...["requirements.txt"].filter(has), ...forTests(files)];
  const needsSource = (path: string): boolean => /^tests?\//.test(path) || LOCAL_REQUIREMENT.test(text(path));
  const fromFiles = (some: string[]): string[] => some.map((path) => `${PIP} -r ${path}`);
  const isPackage = has("setup.py") || /^\[(build-system|tool\.poetry)\]/m.test(text("pyproject.toml"));
  const isInstalled =
    isPackage || (/^\[project\]/m.test(text("pyproject.toml")) && paths.some((path) => /^src\//.test(path)));
  if (!isInstalled && chosen.length === 0 && packages.length === 1) return { testCommand };
  // These tools take the version from git's tags, and a task has none.
  const usesTags = /setuptools[-_]scm|hatch-vcs/.test(text("pyproject.toml") + text("setup.py") + text("setup.cfg"));
  const version = usesTags ? "SETUPTOOLS_SCM_PRETEND_VERSION=999 " : "";
  const target = quoteIfNeeded(extras.length > 0 ? `.[${extras.join(",")}]` : ".");
  const setup = [
    ...fromFiles(chosen.filter((path) => !needsSource(path))),
    `${PIP} ${packages.map(quoteIfNeeded).join(" ")}`,
  ];
  const install = [...fromFiles(chosen.filter(needsSource)), ...(isInstalled ? [`${version}${PIP} -e ${target}`] : [])];
  return { testCommand, setup: setup.join(" && "), ...(install.length > 0 && { install: install.join(" && ") }) };
}
