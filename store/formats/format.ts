import type { Content } from "./content.js";
import type { Files } from "./files/source-file.js";
import type { ReadOptions, Trial } from "./results.js";
import type { OutcomeFile } from "./tables/outcomes.js";
import type { Table } from "./tables/table.js";
import type { Trajectory } from "./trajectory.js";

export interface ReadContext {
  /** The files of the folder or archive, or those beside a file that was named alone. No others may be opened. */
  files: Files;
  options: ReadOptions;
  warnings: string[];
}

interface BaseFormat {
  /** As `import --json` reports it. A table reports its own syntax instead. */
  name: string;
  /** A plural, for the list of what we read. */
  title: string;
  recognises(content: Content): Promise<boolean>;
  /** The paths that it needs from a folder, where they do not end as JSON and tables do. */
  fileNames?: RegExp;
  /** The paths of files that its tool writes beside results, and that hold none themselves. */
  sideFiles?: RegExp;
}

/** A row for each trial. Among trajectories, it gives them their outcomes. */
export interface TableFormat extends BaseFormat {
  holds: "table";
  open(content: Content, options: ReadOptions): Promise<Table>;
}

/** Outcomes that name no harness or model. Among trajectories, it gives them their outcomes. */
export interface OutcomesFormat extends BaseFormat {
  holds: "outcomes";
  read(content: Content, context: ReadContext): Promise<Omit<OutcomeFile, "format" | "path">>;
}

/** One trial's steps. It is read again when they are needed, and its outcome may be in a file beside it. */
export interface TrajectoryFormat extends BaseFormat {
  holds: "trajectory";
  /** `parts` are the paths of other files that belong to this trial, and so are no trials themselves. */
  read(content: Content, context: ReadContext): Promise<Trajectory & { parts?: string[] }>;
}

/** Any number of trials, with their outcomes. */
export interface TrialsFormat<Read extends Trial = Trial> extends BaseFormat {
  holds: "trials";
  read(content: Content, context: ReadContext): Promise<Read[]>;
  /** Drops the copies among the trials of all its files. */
  distinct?(trials: Read[], warnings: string[]): Trial[];
  /** The folder whose files it needs, when its file was named alone. */
  folderOf?(content: Content): Promise<string>;
}

/** Trials that are each spread over several files. A folder in which it finds any is read as this format only. */
export interface FolderFormat extends BaseFormat {
  holds: "folder";
  read(context: ReadContext): Promise<Trial[]>;
  /** The folder to read, when a file that it recognises was named alone. */
  folderOf(content: Content): Promise<string>;
}

export type Format = TableFormat | OutcomesFormat | TrajectoryFormat | TrialsFormat | FolderFormat;
