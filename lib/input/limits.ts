const MIB = 2 ** 20;
const GIB = 2 ** 30;

/** Limits on external input, set far above real use. docs/limits.md lists them, and a test keeps the two in sync. */
export const LIMITS = {
  textFileBytes: 128 * MIB,
  composeFileBytes: MIB,
  yamlAliases: 100,
  nesting: 256,
  ignoreRuleBytes: 4096,
  extendsChain: 100,
  programBytes: 128 * MIB,
  /** Node reads no larger file in one piece. */
  fileBytes: 2 * GIB,
  folderBytes: 8 * GIB,
  folderEntries: 1_000_000,
  /** Just under the longest string that Node can hold. */
  documentBytes: 500 * MIB,
  lineBytes: 128 * MIB,
  rows: 10_000_000,
  /** Up to this size, an archive may be packed as tightly as it likes. */
  freelyUnpackedBytes: 256 * MIB,
  /** Deflate packs a run of one byte about 1,000 times, and real results far less. */
  packingRatio: 500,
  replyBytes: 128 * MIB,
  callsInReply: 10_000,
  /** Room for a full context with many images. */
  requestBytes: 64 * MIB,
  imageBytes: 20 * MIB,
  commandOutputBytes: 256 * 1024,
  toolFileBytes: 8 * MIB,
  sandboxFileBytes: 32 * MIB,
  rewardBytes: 16 * MIB,
  artifactBytes: 4 * GIB,
  /** What is stored of one trial's change, and again of its artifacts. */
  changeBytes: 32 * MIB,
  changedFiles: 10_000,
  diffBytes: MIB,
  graderBytes: 8 * MIB,
  trials: 2_000_000,
  repeats: 10_000,
  concurrency: 1024,
  /** Subsets of components are stored as bit masks. */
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
