import type { z } from "zod";
import type { StopReason } from "../loop/events.js";
import type { Message, Part } from "../loop/messages.js";
import type { ToolResult, Workspace } from "../tools/tool.js";
import type { Item } from "./items/item.js";
import type { Brief, Closed, Fact, Judgement, Progress } from "./items/progress.js";
import type { Changes } from "./tree/snapshot.js";

export const ROLES = ["analyst", "planner", "architect", "implementer", "worker", "reviewer"] as const;
export type Role = (typeof ROLES)[number];

/** How a workflow ends. `why` is a sentence or two for a person. */
export type WorkflowEnding =
  /** `refused` marks a hold that a refusal by the model or its provider caused. */
  | { ending: "done" | "question" | "hold"; why: string; refused?: true }
  /**
   * `round_limit` is the agenda's cap, and ends the run for good. `item_limit` is the host's cap, and the run can
   * resume.
   */
  | { ending: "limit"; why: string; limit: StopReason };

export const isEnding = (value: unknown): value is WorkflowEnding =>
  typeof value === "object" && value !== null && "ending" in value;

export interface Question<Value> {
  /** Names the schema in the request, such as `plan`. */
  name: string;
  text: string;
  /** Shown once and kept in no shared history: images, and what the worker must not see. */
  aside?: Part[];
  /** Servers constrain the reply to its JSON Schema, so keep it plain: objects whose keys are all required. */
  schema: z.ZodType<Value>;
  /**
   * Finds problems in a reply that fits the schema. They are sent to the model, and count toward the same retry limit.
   */
  problems?(value: Value): string[];
  /** What a shared history keeps of the answer. By default, all of it. */
  kept?(value: Value): unknown;
}

/** What the loop gives its briefs, agenda and checks. It is the same in a trial and in `work`. */
export interface WorkflowContext {
  /** What the user asked for. Empty in `work` when the agenda lives in the folder. */
  prompt: string;
  /** Nobody is there to answer a question, as in a trial. */
  unattended?: boolean;
  workspace: Workspace;
  signal: AbortSignal;
  /** The harness's workflow, by component such as `checks.screenshots`. */
  components: Readonly<Record<string, unknown>>;
  /** The role that does the agenda's items. */
  doer: Agenda["doer"];
  progress(): Progress;
  record(fact: Fact): void;
  /** A role's answer in a fixed shape. It gives a hold if repairs fail, and a limit if the budget is spent. */
  ask<Value>(role: Role, question: Question<Value>): Promise<{ value: Value } | WorkflowEnding>;
  /**
   * Runs a command in the sandbox for the harness. It is metered and recorded as a check. Show a model its `text`, in
   * which sibling trials see the same timings. `process` is absent if the trial's time ran out.
   */
  run(name: string, command: string, timeoutSeconds: number): Promise<ToolResult>;
  /** Adds a `check` event to the trajectory. */
  report(name: string, passed: boolean, output: string): void;
  /** What the checks can show of the project as it stands, such as its rendered page. */
  survey(): Promise<Part[] | WorkflowEnding>;
  /** The ledgers' text, for a question's `aside`. Empty if the harness keeps none. */
  ledger(): string;
  /** In `work`, writes or rewrites a document in the folder, never over the project's own. A trial writes none. */
  publish(file: string, text: string): Promise<void>;
}

/** Prepares a brief before the first item. An empty text means that it had nothing to add. */
export interface Briefing {
  roles: readonly Role[];
  prepare(context: WorkflowContext): Promise<Brief | WorkflowEnding>;
}

/** Where items come from. It keeps no state of its own: all that it knows is in the progress or the folder. */
export interface Agenda {
  /** The roles that it asks. */
  roles: readonly Role[];
  /** The name of the role that does its items. */
  doer: "implementer" | "worker";
  /** What to do when an item has used up its attempts: take the next one, or hold the run on this one. */
  afterFailure: "next" | "hold";
  /** How many items one run of `work` takes, unless `--max-runs` says. By default, all. */
  itemsPerRun?: number;
  /** It finds its items in the folder, so `work` needs no prompt. */
  needsNoPrompt?: boolean;
  /** Called first in every run, also one that resumes an item. An ending means that nothing may run. */
  open?(context: WorkflowContext): Promise<WorkflowEnding | null>;
  next(context: WorkflowContext): Promise<Item | WorkflowEnding>;
  /** The worker's first message. A worker that shares no history sees nothing else. */
  brief(item: Item, context: WorkflowContext): Promise<string> | string;
  /** Called before each turn of the worker. What it gives is called after the turn, however that ends. */
  watch?(context: WorkflowContext): Promise<() => Promise<void>>;
  /** Called after each turn of the worker, before any check. A question returns the item to the agenda. */
  interrupt?(item: Item, context: WorkflowContext): Promise<WorkflowEnding | null>;
  /** Called for an item that it issued, before the commit. After a kill it may be called again for the same item. */
  close?(closed: Closed, context: WorkflowContext): Promise<void>;
}

export interface Verdict extends Judgement {
  /** What it saw, bounded, for the checks after it. */
  evidence?: Part[];
}

export interface Submission {
  item: Item;
  /** From 1. */
  attempt: number;
  /** The strict attempts are used up. */
  lenient: boolean;
  /** The worker's closing message: a claim, and no evidence. Empty for the first look at a final item. */
  report: string;
  /** Since the item was taken, or for a final item since the run began. Taken before any check ran. */
  changes: Changes;
  /** Of the checks before this one. */
  earlier: readonly Verdict[];
}

export interface Check {
  roles: readonly Role[];
  /** Attempts beyond the strict ones. */
  extraAttempts?: number;
  /** By default, it applies to every item. */
  appliesTo?(item: Item): boolean;
  judge(submission: Submission, context: WorkflowContext): Promise<Omit<Verdict, "check"> | WorkflowEnding>;
  survey?(context: WorkflowContext): Promise<Part[] | WorkflowEnding>;
}

/** The history that roles share, as it would next be sent. */
export interface SharedHistory {
  summary: string;
  messages: Message[];
}

/** What differs between a trial and `work`. */
export interface Host {
  /** The facts that an earlier process recorded, to resume from. */
  facts: readonly Fact[];
  history: SharedHistory | null;
  /** The items that earlier runs in the same folder closed, oldest first. */
  earlierRuns: readonly Closed[];
  /** Nobody is there to answer a question. */
  unattended?: boolean;
  /** The run stops once it has closed this many items. */
  maxItems: number;
  /** Must have stored the fact when it returns. */
  record(fact: Fact): void;
  keepHistory(history: SharedHistory): void;
  /** A role is about to be called. */
  onTurn(role: Role): void;
  publish(file: string, text: string): Promise<void>;
  /** Commits all that has changed, if anything has. Called for each accepted item, before its `closed` fact. */
  commit(closed: Closed): Promise<void>;
}

/** A shipped part of a workflow: its settings in harness.json, and what they make. */
export interface PartDefinition<Made> {
  settings: z.ZodObject;
  make(settings: unknown): Made;
}

export function definePart<Settings extends z.ZodObject, Made>(
  settings: Settings,
  make: (settings: z.output<Settings>) => Made,
): PartDefinition<Made> {
  return { settings, make: (given) => make(given as z.output<Settings>) };
}

/** A pure, bounded view of what is closed. `earlierRuns` is empty in a trial. */
export type LedgerRenderer = (progress: Progress, earlierRuns: readonly Closed[]) => string;
