import { randomBytes, randomUUID } from "node:crypto";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import type { DockerRecipe } from "../../../harness/sandboxes/compose/spec.js";
import { sha256 } from "../../../harness/sandboxes/digests.js";
import { registryOf, userCredentials } from "../../../harness/sandboxes/docker/credentials.js";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import { ensureImage } from "../../../harness/sandboxes/docker/images.js";
import { emulationWarning } from "../../../harness/sandboxes/docker/platform.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { ENCODED_LOGIN, LOGIN, publish, startRegistry } from "../../support/registry.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { entry, ownSandbox } from "./sandboxes.js";

afterEach(() => void vi.unstubAllEnvs());

/** The image is removed when the test ends. */
async function ensure(recipe: DockerRecipe, network = "none"): Promise<string> {
  const docker = await connectDocker();
  onTestFinished(
    async () =>
      void (await docker
        .getImage(recipe.name)
        .remove({ force: true })
        .catch(() => {})),
  );
  return ensureImage(docker, recipe, { signal: new AbortController().signal, network, onProgress() {} });
}

function recipeOf(dockerfile: string, files: TreeFile[] = [], rest: Partial<DockerRecipe> = {}): DockerRecipe {
  return {
    name: `harness-lab/test:${randomUUID()}`,
    build: { context: async () => [entry("Dockerfile", dockerfile), ...files], timeoutSeconds: 100 },
    buildKit: { copyable: (context) => context.slice(1) },
    ...rest,
  };
}

async function printedIn(image: string, command: string, spec = {}): Promise<string> {
  return (await (await ownSandbox("docker", { image, ...spec })).exec(command)).stdout;
}

/** Gives the user a Docker config file, and credential helpers by their names. */
function configure(config: object, helpers: Record<string, string> = {}): void {
  const folder = writeFiles(tempFolder(), { "config.json": config });
  for (const [name, script] of Object.entries(helpers)) {
    writeFiles(folder, { [`docker-credential-${name}`]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder, `docker-credential-${name}`), 0o755);
  }
  vi.stubEnv("DOCKER_CONFIG", folder);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
}

const helperFor = (address: string, Username = LOGIN.username): string =>
  `[ "$1 $(cat)" = "get ${address}" ] && exec echo '${JSON.stringify({ Username, Secret: LOGIN.password })}'
echo credentials not found in native keychain; exit 1`;

describe("BuildKit", () => {
  needs("docker");

  it("runs RUN --mount, and is sent every kind of file", async () => {
    const large = randomBytes(5 * 2 ** 20);
    const files = [
      entry("a.b", ""),
      entry("a/deep/é ü", "text"),
      entry("a-run", "echo ran", { executable: true }),
      entry("link", "a/deep/é ü", { kind: "link" }),
      entry("empty", "", { kind: "directory" }),
      entry("large", "", { bytes: large }),
    ];
    const image = await ensure(recipeOf(`FROM ${TEST_IMAGE}\nRUN --mount=target=/in cp -a /in /app`, files));
    expect(await printedIn(image, "ls -A | xargs; ./a-run; cat link; sha256sum <large")).toBe(
      `a a-run a.b empty large link\nran\ntext${sha256(large)}  -\n`,
    );
  });

  it("does not mistake a file for an earlier build's of the same name and size", async () => {
    for (const text of ["one", "two"]) {
      const image = await ensure(recipeOf(`FROM ${TEST_IMAGE}\nCOPY word /`, [entry("word", text)]));
      expect(await printedIn(image, "cat /word")).toBe(text);
    }
  });

  it("fails at once if a file of the context cannot be read", async () => {
    const gone = {
      path: "gone",
      kind: "file",
      executable: false,
      source: join(tempFolder(), "gone"),
      size: 1,
    } as const;
    await expect(ensure(recipeOf("FROM scratch\nCOPY gone /", [gone]))).rejects.toThrow(/could not be built.*gone/s);
  });

  it("runs heredocs", async ({ skip }) => {
    const { Version } = await (await connectDocker()).version();
    skip(Number.parseInt(Version, 10) < 23, "before version 23, an engine must download its parser for heredocs");
    const image = await ensure(recipeOf(`FROM ${TEST_IMAGE}\nRUN <<EOF\necho a >/file\necho b >>/file\nEOF`));
    expect(await printedIn(image, "cat /file")).toBe("a\nb\n");
  });

  it("reports a failed step with its last words, and stops one that takes too long", async () => {
    const failing = recipeOf(`FROM ${TEST_IMAGE}\nRUN echo no $((6 * 7)) here; exit 9`);
    await expect(ensure(failing)).rejects.toThrow(/could not be built:.*no 42 here.*exit code: 9/s);
    const slow = recipeOf(`FROM ${TEST_IMAGE}\nRUN sleep 600`);
    await expect(ensure({ ...slow, build: { ...slow.build, timeoutSeconds: 1 } })).rejects.toThrow("it took over 1 s");
  });

  it("gives way to the classic builder on a named network, and says so if that fails", async () => {
    const recipe = recipeOf(`FROM ${TEST_IMAGE}\nRUN --mount=type=cache,target=/cache true`);
    await expect(ensure(recipe, "mine")).rejects.toThrow("BuildKit cannot join the network mine");
  });

  it("builds for the platform asked for, which is named if it is not the engine's", async () => {
    const docker = await connectDocker();
    const image = await ensure(recipeOf("FROM scratch\nCOPY file /", [entry("file", "")], { platform: "linux/s390x" }));
    expect(await emulationWarning(docker, image)).toContain(
      `for s390x, and the Docker engine is ${(await docker.version()).Arch}`,
    );
    expect(await emulationWarning(docker, TEST_IMAGE)).toBeNull();
  });

  it("gives the user's proxies to a build and to a container with a network, and keeps them out of the image", async () => {
    configure({ proxies: { default: { httpsProxy: "http://127.0.0.1:9", noProxy: ".corp" } } });
    const image = await ensure(recipeOf(`FROM ${TEST_IMAGE}\nRUN echo $https_proxy ${randomUUID()} >/seen`));
    expect(await printedIn(image, 'cut -d" " -f1 /seen; env | grep -i proxy')).toBe("http://127.0.0.1:9\n");
    expect(await printedIn(image, "echo $HTTPS_PROXY $no_proxy", { network: "host" })).toBe(
      "http://127.0.0.1:9 .corp,localhost,127.0.0.1,::1\n",
    );
  });
});

describe("a private registry", () => {
  needs("docker");
  needs("registry");

  async function published(host: string, platform?: string): Promise<string> {
    const name = `${host}/team/base:1`;
    await ensure(recipeOf("FROM scratch\nCOPY id /", [entry("id", randomUUID())], { name, platform }));
    await publish(name);
    onTestFinished(
      async () =>
        void (await (
          await connectDocker()
        )
          .getImage(name)
          .remove()
          .catch(() => {})),
    );
    return name;
  }

  it("refuses a pull with no login, and the message names a broken helper", async () => {
    const name = await published((await startRegistry()).host);
    configure({ credsStore: "absent" });
    await expect(ensure({ name })).rejects.toThrow(/could not be pulled: .*docker-credential-absent.*docker login/s);
  });

  it.each([
    ["a pull", (name: string) => ({ name })],
    ["BuildKit", (name: string) => recipeOf(`FROM scratch\nCOPY --from=${name} /id /`)],
    ["the classic builder", (name: string) => recipeOf(`FROM ${name}\nCOPY Dockerfile /`, [], { buildKit: undefined })],
  ])("serves %s with the user's login", async (_name, recipeFor) => {
    const { host } = await startRegistry();
    const name = await published(host);
    configure({ credsStore: "store" }, { store: helperFor(host) });
    expect(await ensure(recipeFor(name))).toMatch(/^sha256:/);
  });

  it("is never sent another registry's login", async () => {
    const { host, logins } = await startRegistry();
    const name = await published(host);
    logins.length = 0;
    configure({ auths: { "registry.example": { auth: ENCODED_LOGIN } } });
    await expect(ensure(recipeOf(`FROM ${name}`))).rejects.toThrow("could not be built");
    expect(logins).toEqual([]);
  });

  it("does not pass off an image of another platform as the one asked for", async () => {
    const { host } = await startRegistry();
    const name = await published(host, "linux/s390x");
    configure({ auths: { [host]: { auth: ENCODED_LOGIN } } });
    await ensure({ name, platform: "linux/s390x" });
    await expect(ensure({ name, platform: "linux/ppc64le" })).rejects.toThrow("linux/ppc64le");
  });
});

describe("a registry's login", () => {
  const loginFor = (image: string) =>
    userCredentials((problem) => expect.unreachable(String(problem)))(registryOf(image));
  const HUB = "https://index.docker.io/v1/";

  it("is found for Docker Hub under each of its names", async () => {
    configure({ auths: { [HUB]: { auth: ENCODED_LOGIN } } });
    for (const image of ["node:22", "team/app", "docker.io/team/app", "registry-1.docker.io/library/node"]) {
      expect(await loginFor(image)).toEqual({ ...LOGIN, serveraddress: HUB });
    }
    expect(await loginFor("localhost/app")).toBeUndefined();
  });

  it("comes from the registry's own helper before the default one", async () => {
    const helpers = { store: helperFor(HUB), cloud: helperFor("cloud.example", "<token>") };
    configure({ credsStore: "store", credHelpers: { "cloud.example": "cloud" } }, helpers);
    expect(await loginFor("node")).toEqual({ ...LOGIN, serveraddress: HUB });
    expect(await loginFor("cloud.example/app")).toEqual({
      identitytoken: LOGIN.password,
      serveraddress: "cloud.example",
    });
    expect(await loginFor("other.example/app")).toBeUndefined();
  });
});
