// What a trajectory's page holds. The browser reads these too, so this imports nothing.

/** Plain text: its line breaks and tabs are its only control characters. */
export interface Passage {
  style: "prose" | "output" | "command" | "removed" | "added";
  text: string;
}

/** `message` is from the user's side, which includes the harness's feedback. */
export type EntryKind =
  "system" | "message" | "thinking" | "text" | "call" | "result" | "check" | "overflow" | "finish";

export interface Entry {
  kind: EntryKind;
  /** Of its whole content, before any cut, and without roles, call ids, durations or a command's clock readings. */
  digest: string;
  /** The tool, the check or the stop reason. */
  name?: string;
  /** The file that a call is about. */
  subject?: string;
  /** Only where it is not its step's. */
  role?: string;
  /** A few words on how it went, such as "exit 1". */
  note?: string;
  failed?: true;
  ms?: number;
  passages: Passage[];
  /** `data:` addresses. Null stands for an image that is not shown. */
  images?: (string | null)[];
}

/** A model call and all that happened before the next. Step 0 is what came before the first. */
export interface Step {
  role: string;
  entries: Entry[];
  tokens: number | null;
  ms: number | null;
  /** The reply was not bought again, but taken from a sibling or from an earlier attempt. */
  shared: boolean;
  /** Equal for the copies of one bought reply. It tells a shared reply from one that merely reads the same. */
  receipt: string | null;
  patterns: { name: string; meaning: string }[];
}

export const isReply = ({ kind }: Entry): boolean => ["thinking", "text", "call", "overflow"].includes(kind);

/** Whether the model is shown it. A check's output reaches the model only within a result or a message. */
export const isInput = ({ kind }: Entry): boolean => ["system", "message", "result"].includes(kind);

export const hasError = ({ entries }: Step): boolean => entries.some(({ failed }) => failed);

export const LABELS: Record<EntryKind, string> = {
  system: "System prompt",
  message: "Message to the model",
  thinking: "Thinking",
  text: "",
  call: "",
  result: "Result",
  check: "Check",
  overflow: "Context overflow",
  finish: "Stopped",
};

/** The name in an entry's heading. A result has none, as it stands under its call. */
export function shownName({ kind, name }: Entry): string | undefined {
  if (kind === "result") return undefined;
  return kind === "finish" ? name?.replaceAll("_", " ") : name;
}

/** What a search looks through: an entry's texts, in the order in which they are shown. */
export function textsOf(entry: Entry): (string | undefined)[] {
  const { kind, subject, role, note, passages } = entry;
  return [LABELS[kind], shownName(entry), subject, role, note, ...passages.map(({ text }) => text)];
}
