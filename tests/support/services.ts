import { beforeEach } from "vitest";
import { $ } from "zx/core";
import { openDocker } from "../../harness/sandboxes/docker/docker.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { browserImage, DEFAULT_BASE_IMAGE, findImage } from "../../harness/sandboxes/docker/images.js";
import { bubblewrapNetworkProblem, bubblewrapProblem } from "../../harness/sandboxes/local/bubblewrap.js";
import { isOnPath } from "../../harness/sandboxes/local/on-path.js";
import { messageOf } from "../../lib/errors.js";

/** Tests pull nothing. .ci/services.sh makes an image of this name; on a laptop, `docker pull` it once. */
export const TEST_IMAGE = DEFAULT_BASE_IMAGE;

/** Null if `browserImage()` is on the engine, or can be built with nothing to download. */
async function browserProblem(): Promise<string | null> {
  const docker = await connectDocker();
  if (await findImage(docker, browserImage().name)) return null;
  if (!(await findImage(docker, TEST_IMAGE))) return `the engine lacks the image ${TEST_IMAGE}`;
  const sandbox = await openDocker(docker, { image: TEST_IMAGE, network: false });
  const { exitCode } = await sandbox.exec("command -v chromium").finally(() => sandbox.close());
  return exitCode === 0 ? null : "no image has Chromium; `harness-lab check-tasks --sandbox docker` builds one";
}

/** Null if the package client's command, which asks its registry about a package, succeeds. */
async function registryProblem(program: string, ...args: string[]): Promise<string | null> {
  const { ok } = await $({ nothrow: true, quiet: true, timeout: "30s" })`${program} ${args}`;
  return ok ? null : `\`${program} ${args.join(" ")}\` failed`;
}

const PROBLEMS = {
  browser: browserProblem,
  chromium: async () => (isOnPath("chromium") ? null : "chromium is not installed"),
  docker: async () =>
    (await findImage(await connectDocker(), TEST_IMAGE)) ? null : `the engine lacks the image ${TEST_IMAGE}`,
  bubblewrap: bubblewrapProblem,
  slirp4netns: bubblewrapNetworkProblem,
  python: async () => (isOnPath("python3") ? null : "python3 is not installed"),
  npm: () => registryProblem("npm", "view", "--fetch-retries=0", "tsx", "version"),
  pypi: () => registryProblem("python3", "-m", "pip", "index", "--retries=0", "versions", "openai"),
  git: async () => (isOnPath("git") ? null : "git is not installed"),
  redis: async () => (isOnPath("redis-server") ? null : "redis-server is not installed"),
  registry: async () => (isOnPath("docker-registry") ? null : "docker-registry is not installed"),
  host: async () => null,
};

const found = new Map<string, Promise<string | null>>();

/** Call it in a `describe`. Where the service is absent its tests skip with the reason, and in CI they fail. */
export function needs(service: keyof typeof PROBLEMS) {
  beforeEach(async ({ skip }) => {
    if (!found.has(service)) found.set(service, PROBLEMS[service]().catch(messageOf));
    const problem = await found.get(service);
    if (problem && process.env.CI) throw new Error(`CI must provide ${service}: ${problem}`);
    if (problem) skip(`needs ${service}: ${problem}`);
  });
}
