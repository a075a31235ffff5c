import type { SandboxBackend } from "./backend.js";

/** What the rest of the code may ask about a kind of sandbox, in place of comparing its name. */
interface KindEntry {
  /**
   * Whether it keeps commands from the user's files and network, and applies every mount. A kind that does not is
   * chosen only for our own code, and is never remembered for a later command.
   */
  isolates: boolean;
  /** Whether it runs images on a Docker engine. Any other kind uses this machine's programs. */
  runsImages: boolean;
  /** Programs that it can run only from certain folders of this machine. */
  programFolders?: ReadonlyMap<string, RegExp>;
  /**
   * Imports on demand, so that flags and schemas can read this table without loading any backend.
   * @internal It is left out of the published types, which would otherwise need dockerode's.
   */
  load(): Promise<{ backend: SandboxBackend }>;
}

const defineKind = (entry: KindEntry): KindEntry => entry;

/** Every kind of sandbox, by the name that `--sandbox` gives it. The automatic choice tries them in this order. */
export const SANDBOXES = {
  docker: defineKind({ isolates: true, runsImages: true, load: () => import("./docker/backend.js") }),
  bubblewrap: defineKind({
    isolates: true,
    runsImages: false,
    // Ubuntu's Chromium is a snap, which bubblewrap neither shows nor could start.
    programFolders: new Map([["chromium", /^\/(usr|bin|nix)\b/]]),
    load: () => import("./local/bubblewrap.js"),
  }),
  host: defineKind({ isolates: false, runsImages: false, load: () => import("./local/host.js") }),
};

export type SandboxKind = keyof typeof SANDBOXES;

export const SANDBOX_KINDS = Object.keys(SANDBOXES) as SandboxKind[];

export const ISOLATING_KINDS: SandboxKind[] = SANDBOX_KINDS.filter((kind) => SANDBOXES[kind].isolates);

/** The kind if it isolates. Running with no isolation must be asked for each time. */
export function ifIsolating(kind: SandboxKind | undefined): SandboxKind | undefined {
  return ISOLATING_KINDS.find((isolating) => isolating === kind);
}
