const MIB = 2 ** 20;
const GIB = 2 ** 30;

/**
 * These limits on outside input are far above real use, and are not settings. Unless a limit says otherwise, input
 * beyond it is refused with exit code 2 and an `InputError` that names the file, the limit and the fix. In a folder of
 * results or of tasks, the entry is skipped and named instead.
 *
 * `--policy`, `--prompt-file` and `--sections` may name a pipe, such as `/dev/stdin`. Any other file of settings or
 * results must be a plain file, since a pipe may never end. A setting may also name `/dev/null`. Pipes and devices in a
 * task's folders are left out.
 *
 * Some things are not bounded:
 *
 * - Rows are held in memory, so a table or a query can exhaust Node's heap below the limit on rows. Raise the heap with
 *   `NODE_OPTIONS=--max-old-space-size=8192`.
 * - The rows of a `query` are counted beforehand only if it is a single `SELECT`.
 * - An endpoint that trickles bytes is stopped by the trial's time limit, not by `replyBytes`.
 * - A glob with many stars in one name, such as `*a*a*a*a*a*a*a*b`, can be very slow to match.
 * - `evolve` plans one round at a time, so `--rounds` has no limit. Give it a budget.
 */
export const LIMITS = {
  /**
   * The config file, `harness.json` and each file that it names, a gate policy, a prompt file, `task.toml`, an
   * instruction, a manifest, a campaign or a notebook. A larger one is refused unread.
   */
  textFileBytes: 128 * MIB,
  /** A compose file. A larger one is refused unread. */
  composeFileBytes: MIB,
  /** Uses of one anchor in a compose file, multiplied through the aliases that it holds. */
  yamlAliases: 100,
  /**
   * Levels of JSON, TOML, YAML or compose variables. A deeper file is refused, deeper tool arguments go back to the
   * model as an error, and a deeper chunk from an endpoint is a failed call.
   */
  nesting: 256,
  /** A rule in `.dockerignore`. */
  ignoreRuleBytes: 4096,
  /** Harnesses in one `extends` chain. */
  extendsChain: 100,
  /** All the `files` of one component, such as `agent`. */
  programBytes: 128 * MIB,
  /**
   * A file that is read whole, such as a member of a zip of results, by its stated size. Node reads no larger file in
   * one piece.
   */
  fileBytes: 2 * GIB,
  /** Each of a task's folders, such as `environment/`. A larger one is refused unread. */
  folderBytes: 8 * GIB,
  /** Entries in one of a task's folders, or members of a zip file. */
  folderEntries: 1_000_000,
  /**
   * An imported JSON document, a journal's line, or the log of facts that `work` keeps. This is just under the longest
   * string that Node can hold.
   */
  documentBytes: 500 * MIB,
  /** A line of CSV or JSON Lines. The file is streamed, and may have any size. */
  lineBytes: 128 * MIB,
  /** Rows of an imported table or of a `query`. A Parquet file is judged by its footer. */
  rows: 10_000_000,
  /** What a gzip or zip file may unpack to, however small it is. Beyond it, `packingRatio` applies. */
  freelyUnpackedBytes: 256 * MIB,
  /** Unpacked size over packed size. Deflate packs a run of one byte about 1,000 times, and real results far less. */
  packingRatio: 500,
  /**
   * An endpoint's reply, streamed or not. A larger one is a failed call, and after the retries the trial is ungraded.
   */
  replyBytes: 128 * MIB,
  /** Tool calls in one reply. A reply with more is a failed call. */
  callsInReply: 10_000,
  /**
   * An agent CLI's request to the gateway, with room for a full context and many images. A larger one gets status 413.
   */
  requestBytes: 64 * MIB,
  /** An image that a tool sends or an image model returns. A larger one fails the call. */
  imageBytes: 20 * MIB,
  /** Each output stream of a command. Beyond it the head and tail are kept, with a notice. */
  commandOutputBytes: 256 * 1024,
  /** A file that `read_file` or `edit_file` opens. The model is told if it is larger. */
  toolFileBytes: 8 * MIB,
  /** Any other file read from a sandbox, such as the backlog. A larger one is an error that names the file. */
  sandboxFileBytes: 32 * MIB,
  /**
   * `reward.json`, `reward.txt` and `ctrf.json` together. Beyond it the middle is dropped, which may leave no readable
   * reward.
   */
  rewardBytes: 16 * MIB,
  /** Each artifact that is carried to a separate grader. A larger one is an error that names the path. */
  artifactBytes: 4 * GIB,
  /**
   * The new and changed files that are stored with a trial, and again its artifacts. Beyond it they are cut, and the
   * trial says so. Its grade stands, and it cannot be regraded.
   */
  changeBytes: 32 * MIB,
  /** The number of files and folders that are stored with a trial. More are cut, as with `changeBytes`. */
  changedFiles: 10_000,
  /** A trial's diff. Files that do not fit are only named, and the trial can still be regraded. */
  diffBytes: MIB,
  /**
   * Each output stream of a grader, and the copy of `tests/` that a run keeps. Longer output loses its middle, and
   * larger tests are not kept.
   */
  graderBytes: 8 * MIB,
  /** Tasks × arms × repeats in one run, checked before any trial. Each stage of `evolve` is a run. */
  trials: 2_000_000,
  /** `--repeats`, and a gate policy's `rerunRepeats`. */
  repeats: 10_000,
  /** `--concurrency`. */
  concurrency: 1024,
  /** Components or sections in an ablation, whose subsets are stored as bit masks. */
  components: 30,
} as const;

export type Limit = keyof typeof LIMITS;

/** As messages and docs write it: "128 MiB" or "10,000". */
export function shownLimit(limit: Limit): string {
  const value = LIMITS[limit];
  if (!limit.endsWith("Bytes")) return value.toLocaleString("en-US");
  if (value >= GIB) return `${value / GIB} GiB`;
  return value >= MIB ? `${value / MIB} MiB` : `${value / 1024} KiB`;
}
