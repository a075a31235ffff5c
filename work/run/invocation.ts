import { join } from "node:path";
import type { HarnessContent } from "../../harness/config/harness.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import type { Meter } from "../../harness/loop/meter.js";
import { startMcp } from "../../harness/mcp/session.js";
import { serversForLoop } from "../../harness/mcp/support.js";
import { type Model, totalTokens } from "../../harness/models/model.js";
import { mapStrings } from "../../harness/models/transport/secrets.js";
import { FileError } from "../../harness/sandboxes/sandbox.js";
import { runTool } from "../../harness/tools/dispatch.js";
import { assembleWorkflow } from "../../harness/workflow/config/assemble.js";
import { HARNESS_ROLE } from "../../harness/workflow/context.js";
import { advance, progressOf } from "../../harness/workflow/items/progress.js";
import { runWorkflow, stopReasonOf } from "../../harness/workflow/loop.js";
import { pinnedHead } from "../../harness/workflow/memory/history.js";
import type { Host, WorkflowEnding } from "../../harness/workflow/parts.js";
import { type ModelBinding, roleModelsOf, routedModel } from "../../harness/workflow/roles/model-bindings.js";
import { dropTornLine } from "../../lib/files/stored-files.js";
import { seedFrom } from "../../lib/random.js";
import { messageFor } from "../git/commits.js";
import type { Secrets } from "../protection/secrets.js";
import type { WorkSettings } from "../settings.js";
import { publish } from "./documents.js";
import type { Heartbeat } from "./heartbeat.js";
import type { ProjectSandbox } from "./open-sandbox.js";
import type { RoleModels } from "./role-models.js";
import * as state from "./state.js";
import { openTranscript } from "./transcript.js";

/** The part of a run that one process carries out. A run that is resumed has several invocations. */
export interface Invocation {
  directory: string;
  record: state.RunRecord;
  content: HarnessContent;
  settings: WorkSettings;
  roleModels: RoleModels;
  meter: Meter;
  secrets: Secrets;
  heartbeat: Heartbeat;
  signal: AbortSignal;
  warn(message: string): void;
  /** Changes the record, and stores it. */
  update(change: Partial<state.RunRecord>): void;
  commit(subject: string, body?: string, always?: boolean): Promise<void>;
}

const GRACE_MS = 5000;

const plus = (a: number | null, b: number | null): number | null => (a === null || b === null ? null : a + b);

function bindingOf({ roleModels, heartbeat, record, settings, secrets }: Invocation, name: string): ModelBinding {
  /** A secret's value can also lie in a log or a source file, so every request is searched for it. */
  const conceal = <Request>(request: Request): Request => mapStrings(request, secrets.forModel);
  const source = roleModels.sourceOf(name);
  const opened = source.open(seedFrom(settings.seed, record.run), (delta) =>
    heartbeat.emit({ kind: "delta", role: record.role ?? HARNESS_ROLE, delta }),
  );
  const model: Model = {
    complete(request, signal) {
      heartbeat.awaiting(source);
      return opened
        .complete({ ...request, messages: conceal(request.messages) }, signal)
        .finally(() => heartbeat.awaiting(null));
    },
  };
  const access = {
    source,
    conceal,
    network: Boolean(settings.network),
    admit: () => heartbeat.awaiting(source),
    onReply: () => heartbeat.awaiting(null),
  };
  return { model, access, contextWindow: roleModels.windows.get(name) ?? null };
}

/** Runs the workflow from where its facts leave off, and stores all that it does as it goes. */
export async function runInvocation(invocation: Invocation, sandbox: ProjectSandbox): Promise<WorkflowEnding> {
  const { directory, record, content, settings, roleModels, meter, heartbeat, signal, update } = invocation;
  const folder = state.runFolder(directory, record.run);
  const { agenda, history } = assembleWorkflow(content);
  const transcript = openTranscript(folder);
  dropTornLine(join(folder, "facts.jsonl"));
  if (settings.resume !== undefined)
    state.appendFact(folder, { kind: "resumed", note: (settings.resume !== true && settings.resume.trim()) || null });
  const facts = state.readFacts(folder);
  let progress = progressOf(facts);
  const before = record.usage;

  function emit(event: TrajectoryEvent): void {
    if (signal.aborted) return;
    transcript.add(event);
    const { steps, usage, costUsd, durationMs } = meter.read();
    const spent = { tokens: plus(before.tokens, totalTokens(usage)), costUsd: plus(before.costUsd, costUsd) };
    update({ usage: { steps: before.steps + steps, ...spent, seconds: before.seconds + durationMs / 1000 } });
    heartbeat.emit({ kind: "event", event });
  }

  const host: Host = {
    facts,
    history: state.readHistory(folder),
    earlierRuns: state.earlierItems(directory, record.run),
    maxItems: settings.maxRuns ?? agenda.itemsPerRun ?? Number.POSITIVE_INFINITY,
    record(fact) {
      // Work that was aborted must not be recorded as a result.
      signal.throwIfAborted();
      state.appendFact(folder, fact);
      progress = advance(progress, fact);
      if (fact.kind === "closed") heartbeat.emit({ kind: "closed", closed: fact.closed });
    },
    keepHistory(kept) {
      signal.throwIfAborted();
      state.writeHistory(folder, kept);
      transcript.setActive([...pinnedHead(record.prompt, progress, kept.summary), ...kept.messages]);
    },
    onTurn(role) {
      signal.throwIfAborted();
      const { current } = progress;
      update({ role });
      if (!history) transcript.setActive([]);
      heartbeat.emit({
        kind: "turn",
        role,
        model: roleModels.models[role] ?? settings.model,
        item: current && { id: current.item.id, title: current.item.title },
        attempt: current && current.attempts.length + 1,
      });
    },
    async publish(file, text) {
      try {
        const path = await publish(directory, sandbox, file, text);
        if (path.includes(".harness-lab")) invocation.warn(`${file} is the project's own, so ours is ${path}.`);
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        invocation.warn(`${file} was not written: ${error.message}`);
      }
    },
    async commit(closed) {
      signal.throwIfAborted();
      const { subject, body } = messageFor(closed);
      await sandbox.restoreOwnership();
      await invocation.commit(subject, body, closed.item.kind === "final");
    },
  };

  const defaultBinding = bindingOf(invocation, settings.model);
  const bindings = new Map(roleModelsOf(content).map((name) => [name, bindingOf(invocation, name)]));
  const workspace = {
    sandbox,
    testCommand: settings.testCommand ?? null,
    isProtected: () => false,
    sourceOf: roleModels.sourceOf,
    onCharge: meter.countCharge,
  };
  const mcp = await startMcp(serversForLoop(content), sandbox, signal, (event) =>
    emit({ ...event, role: HARNESS_ROLE }),
  );
  signal.throwIfAborted();
  // The workflow gets time to tidy up, but a user's own tool may ignore the signal.
  const abandoned = new Promise<never>((_, reject) =>
    signal.addEventListener("abort", () => setTimeout(reject, GRACE_MS, signal.reason).unref()),
  );
  const running = runWorkflow(content, {
    ...defaultBinding,
    model: routedModel(defaultBinding.model, bindings),
    bindings,
    prompt: record.prompt,
    workspace,
    mcp,
    meter,
    signal,
    host,
    emit,
    async runTool(tool, input, callSignal) {
      // Remove secrets now: later steps truncate long output, and half of a secret would no longer be recognised.
      const result = await runTool(tool, input, { ...workspace, signal: callSignal });
      return { ...result, text: invocation.secrets.forModel(result.text) };
    },
  });
  const ending = await Promise.race([running, abandoned]).finally(mcp.close);
  emit({ kind: "finish", role: HARNESS_ROLE, stopReason: stopReasonOf(ending), claimed: ending.ending === "done" });
  return ending;
}
