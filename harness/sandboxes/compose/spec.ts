// These types avoid dockerode's: a Task refers to them, and the library's types must resolve without dockerode's.

import type { TreeFile } from "../../../lib/files/tree.js";
import type { ImageRecipe } from "../sandbox.js";

export const CONDITIONS = ["service_started", "service_healthy", "service_completed_successfully"] as const;
export type DependencyCondition = (typeof CONDITIONS)[number];

/** An image recipe with optional build settings: the Dockerfile's name, build arguments and a target stage. */
export interface DockerRecipe extends ImageRecipe {
  buildOptions?: { dockerfile: string; buildargs: Record<string, string>; target?: string };
  /** Such as `linux/amd64`. By default, the engine's own. */
  platform?: string;
  /** Asks for BuildKit, which Harbor builds with. `copyable` leaves out the files that only the builder may read. */
  buildKit?: { copyable(context: readonly TreeFile[]): readonly TreeFile[] };
}

/** Container options, with the field names of the Docker Engine API. */
export interface ServiceOptions {
  Cmd?: string[];
  Entrypoint?: string[];
  User?: string;
  WorkingDir?: string;
  Hostname?: string;
  Tty?: boolean;
  OpenStdin?: boolean;
  Healthcheck?: object;
  HostConfig?: object;
}

export interface Service {
  name: string;
  /** Null means the task's image. */
  image: DockerRecipe | null;
  env: Record<string, string>;
  /** The settings that are the same in every trial. */
  options: ServiceOptions;
  dependsOn: Record<string, DependencyCondition>;
  /** The names that it answers to, on each network that it is on. */
  networks: Record<string, string[]>;
  volumes: { volume: string; target: string; readOnly: boolean }[];
  /** Single files, by their path from the container's root. */
  files(): readonly TreeFile[];
}

export interface Compose {
  /** `main` is among them, and none depends on itself. */
  services: Service[];
  /** When set, all services share one loopback interface under these host names, and join no network. */
  loopback: string[] | null;
  /** The networks with no way out, even where the task has the network. */
  internal: string[];
  /** The volumes that stand in for a folder of the task, each with its content. */
  folders: Map<string, () => readonly TreeFile[]>;
  timeoutSeconds: number;
}
