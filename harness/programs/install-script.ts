// What installing a program has in common in every kind of sandbox.
import { stripVTControlCharacters } from "node:util";
import { InputError } from "../../lib/errors.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { Blobs, Program } from "./program.js";

/** A program with all that installing it takes. */
export interface Installable {
  program: Program;
  blobs: Blobs;
  /** The component that brings it, as a message names it. */
  component: string;
}

export const INSTALL_SECONDS = 1800;

const QUOTED_LINES = 20;
const QUOTED_CHARACTERS = 3000;

/** HOME is temporary, so that package managers' caches do not end up in every trial. */
export function installScript(install: string, folder: string): string {
  return [
    "exec 2>&1",
    `export AGENT_DIR=${quote(folder)} HOME="$(mktemp -d)"`,
    `trap 'rm -rf "$HOME"' EXIT`,
    `mkdir -p "$AGENT_DIR" && cd "$AGENT_DIR" && bash -eo pipefail -c ${quote(install)}`,
  ].join("\n");
}

export function installFailure(component: string, ending: string, output: string): InputError {
  const lines = stripVTControlCharacters(output).trim().split("\n").slice(-QUOTED_LINES);
  const printed = lines.join("\n").slice(-QUOTED_CHARACTERS);
  return new InputError(
    `The "install" of ${component} ${ending}. ${printed ? `Its last lines:\n${printed}` : "It printed nothing."}`,
  );
}
