/** The state that must survive compaction. Every reply ends with a note of it, and a summary merges those notes. */
export interface Notes {
  /** The number of replies so far, plus a penalty for each test run that hung. */
  effort: number;
  /** The effort at which the repairer gives up. Null until it has measured the program's size. */
  effortLimit: number | null;
  rejected: string[];
  stopped: boolean;
}

const NOTE = /\[effort (\d+)(?: of (\d+))?(?:; rejected ([\da-f ]+))?(; stopped)?\]/g;

export function writeNotes({ effort, effortLimit, rejected, stopped }: Notes): string {
  const parts = [
    effortLimit === null ? `effort ${effort}` : `effort ${effort} of ${effortLimit}`,
    ...(rejected.length > 0 ? [`rejected ${rejected.join(" ")}`] : []),
    ...(stopped ? ["stopped"] : []),
  ];
  return `[${parts.join("; ")}]`;
}

export function readNotes(text: string): Notes | null {
  const found = [...text.matchAll(NOTE)].sort((a, b) => Number(a[1]) - Number(b[1]));
  const latest = found.at(-1);
  if (latest === undefined) return null;
  return {
    effort: Number(latest[1]),
    effortLimit: latest[2] === undefined ? null : Number(latest[2]),
    rejected: [...new Set(found.flatMap((note) => note[3]?.split(" ") ?? []))],
    stopped: latest[4] !== undefined,
  };
}
