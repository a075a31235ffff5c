import { architectAgenda } from "../agendas/architect.js";
import { backlogAgenda } from "../agendas/backlog.js";
import { planAgenda } from "../agendas/plan.js";
import { requirementsBrief } from "../briefs/requirements.js";
import { researchBrief } from "../briefs/research.js";
import { evidenceCheck } from "../checks/evidence.js";
import { finalReviewCheck, reviewerCheck } from "../checks/reviewer.js";
import { screenshotsCheck } from "../checks/screenshots.js";
import { historyMemory } from "../memory/history.js";
import { ledgerMemory } from "../memory/ledger.js";

/** In the order that they run. */
export const BRIEFS = { research: researchBrief, requirements: requirementsBrief };

export const AGENDAS = { plan: planAgenda, architect: architectAgenda, backlog: backlogAgenda };

/** In the order that they run: a reviewer comes last, to be shown what the others gathered. */
export const CHECKS = {
  evidence: evidenceCheck,
  screenshots: screenshotsCheck,
  reviewer: reviewerCheck,
  "final-review": finalReviewCheck,
};

export const MEMORIES = { history: historyMemory, ledger: ledgerMemory };

export const GROUPS = { briefs: BRIEFS, checks: CHECKS, memory: MEMORIES };

/** What each part does, for editors and the reference. */
export const PART_SUMMARIES: Record<string, string> = {
  research: "Reads the web pages that the prompt names or asks for, and writes a brief",
  requirements: "Turns the request into written requirements",
  evidence: "Reruns the item's commands, and gathers their output, the diff and changed pictures",
  screenshots: "Serves the site, and takes screenshots of its pages",
  reviewer: "A model's verdict on each item",
  "final-review": "A model's verdict on the whole, once the agenda is done",
  history: "One conversation for all roles",
  ledger: "A short record of this run, and of earlier runs on the project",
};

/** What each role does, for editors and the reference. */
export const ROLE_SUMMARIES: Record<string, string> = {
  analyst: "Writes the briefs",
  planner: "Writes the plan",
  architect: "Sets one task at a time",
  implementer: "Carries out a step of the plan",
  worker: "Carries out any other item",
  reviewer: "Judges the work",
};
