/** How to install and test a project. The keys are options of `makeTasks`. */
export interface ProjectCommands {
  testCommand: string;
  /** Installs the dependencies. It needs only the dependency files. */
  setup?: string;
  /** Installs the project itself, and needs its source. */
  install?: string;
  /** An image with the toolchain, where the default one lacks it. */
  image?: string;
}

/** A project's committed files. */
export interface Project {
  paths: readonly string[];
  has(path: string): boolean;
  /** Empty for a file that is absent. */
  text(path: string): string;
}
