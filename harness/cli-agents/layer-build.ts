import { createReadStream, readFileSync, statSync } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { stripVTControlCharacters } from "node:util";
import type Docker from "dockerode";
import { z } from "zod";
import { listFiles } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import { findImage, type ImageOptions } from "../sandboxes/docker/images.js";
import type { Installed } from "./install.js";

export const LAYER_ROOT = "/opt/harness-lab";

export interface LayerContent {
  /** By their folder under the layer's root. `only` keeps one file of a package. */
  packages: Record<string, Installed & { only?: string }>;
  /** By their name under the layer's root. */
  scripts: Record<string, string>;
  /** A command that must succeed in the new image. */
  proof: string;
}

const engineLine = z.object({ stream: z.string().optional(), error: z.string().optional() });

const CHUNK_BYTES = 2 ** 20;

/** A package can have 16,000 files, and a write to the engine for each header and each file is slow. */
async function* inLargeChunks(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let buffered: Uint8Array[] = [];
  let size = 0;
  for await (const piece of pieces) {
    buffered.push(piece);
    size += piece.length;
    if (size < CHUNK_BYTES) continue;
    yield Buffer.concat(buffered);
    buffered = [];
    size = 0;
  }
  yield Buffer.concat(buffered);
}

/** A package is hundreds of megabytes, so the context is streamed and never held whole. */
async function contextOf(dockerfile: string, { packages, scripts }: LayerContent): Promise<Readable> {
  const archive = (await import("tar-stream")).pack();
  const pack = async (): Promise<void> => {
    archive.entry({ name: "Dockerfile" }, dockerfile);
    for (const [name, text] of Object.entries(scripts)) archive.entry({ name: `layer/${name}`, mode: 0o755 }, text);
    for (const [name, { folder, only }] of Object.entries(packages)) {
      for (const file of only ? [only] : listFiles(folder)) {
        const path = `${folder}/${file}`;
        const inside = only ? name : `${name}/${file}`;
        const { size } = statSync(path);
        // npm does not keep the execute bit of every program.
        const header = { name: `layer/${inside}`, size, mode: 0o755 };
        if (size > CHUNK_BYTES)
          await pipeline(createReadStream(path, { highWaterMark: CHUNK_BYTES }), archive.entry(header));
        else await new Promise((packed) => archive.entry(header, readFileSync(path), packed));
      }
    }
    archive.finalize();
  };
  pack().catch((error: Error) => archive.destroy(error));
  return Readable.from(inLargeChunks(archive as AsyncIterable<Uint8Array>));
}

/** The id of `base` with the content on top. A failure's message is what the proof printed. */
export async function buildLayer(
  docker: Docker,
  base: string,
  content: LayerContent,
  options: ImageOptions,
): Promise<string> {
  const proof = `export HOME=$(mktemp -d) && ${content.proof} && rm -rf "$HOME"`;
  const dockerfile = `FROM ${base}\nCOPY layer ${LAYER_ROOT}\nRUN ${JSON.stringify(["bash", "-c", proof])}\n`;
  const digests = Object.entries(content.packages).map(([name, { digest }]) => [name, digest]);
  const name = `harness-lab/agent:${hashJson([dockerfile, digests, content.scripts])}`;
  const present = await findImage(docker, name);
  if (present) return present;
  options.onProgress(`Building ${name}`);
  const settings = { t: name, forcerm: true, networkmode: "none", abortSignal: options.signal };
  const progress = await docker.buildImage(await contextOf(dockerfile, content), settings);
  const lines = await new Promise<unknown[]>((resolve, reject) =>
    docker.modem.followProgress(progress, (error, all) => (error ? reject(error) : resolve(all))),
  );
  const messages = lines.map((line) => engineLine.parse(line));
  const failure = messages.find(({ error }) => error)?.error;
  if (failure === undefined) return (await docker.getImage(name).inspect()).Id;
  const printed = messages
    .map(({ stream = "" }) => stream)
    .filter((text) => !/^(Step \d| --->|Removing inter)/.test(text));
  throw new Error(stripVTControlCharacters(printed.join("")).trim().slice(-600) || failure);
}
