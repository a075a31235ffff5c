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
