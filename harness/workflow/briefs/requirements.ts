import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { textParts } from "../../loop/messages.js";
import { type Briefing, definePart, isEnding } from "../parts.js";
import { bullets, distinct, documentSetting, draftAndRevise, notesOf, orElse, words } from "../roles/drafting.js";
import { describeTree } from "../tree/describe.js";

const requirementsSettings = z.strictObject({
  rounds: z.int().min(1).max(10).default(2).describe("A draft, then rounds of critique and revision"),
  file: documentSetting("REQUIREMENTS.md"),
});

const TREE_CHARACTERS = 6000;

const requirementsSchema = z.object({
  requirements: z.array(words(500)).min(1).max(20),
  assumptions: orElse(z.array(z.string().trim().max(500)).max(12), []),
});

/** The analyst turns the request into requirements that can be checked, and says what it had to assume. */
export const requirementsBrief = definePart(
  requirementsSettings,
  ({ rounds, file }): Briefing => ({
    roles: ["analyst"],
    async prepare(context) {
      // An agenda that lives in the folder comes with no request to refine.
      if (!context.prompt.trim()) return { text: "", criteria: [] };
      const answer = await draftAndRevise(context, "analyst", {
        name: "requirements",
        schema: requirementsSchema,
        rounds,
        text: [...notesOf(context.progress()), fillPrompt("harness/prompts/workflow/requirements.md")].join("\n\n"),
        aside: textParts(`The project:\n${await describeTree(context.workspace.sandbox, TREE_CHARACTERS)}`),
        revision: () => fillPrompt("harness/prompts/workflow/requirements-revise.md"),
      });
      if (isEnding(answer)) return answer;
      const criteria = distinct(answer.value.requirements);
      const assumptions = distinct(answer.value.assumptions);
      const text = `# Requirements\n\n${bullets(criteria)}\n\n## Assumptions\n\n${bullets(assumptions) || "None."}`;
      await context.publish(file, `${text}\n`);
      return { text, criteria };
    },
  }),
);
