import { join } from "node:path";
import type { Diagnosis } from "../analysis/diagnosis.js";
import { settingsOf } from "../experiments/options.js";
import { type DiagnoseOptions, studyDiagnosis } from "../experiments/questions/diagnose.js";
import { reportsFolder, slug } from "../experiments/store/paths.js";
import { codeOf, InputError, messageOf } from "../harness/errors.js";
import { hashJson } from "../harness/hash.js";
import type { Answer } from "./answers.js";
import { diagnosisReport } from "./diagnosis.js";
import { writeReport } from "./write.js";

/** Patterns of failure and waste in the trajectories of a run or of another tool's files. */
export async function diagnose(options: DiagnoseOptions): Promise<Answer<Diagnosis>> {
  const study = await studyDiagnosis(options);
  const report = diagnosisReport(study.finding, study.rows, study.context);
  const { store, model } = settingsOf(options);
  const leaf = `diagnose-${hashJson([options.from, options.harness ?? null, model]).slice(0, 6)}`;
  const folder = join(reportsFolder(store), study.run ?? slug(study.context.source), leaf);
  const reportPath = await writeReport(report, folder).catch((error: unknown) => {
    if (!codeOf(error)) throw error;
    throw new InputError(`Cannot write a report in ${folder}: ${messageOf(error)}. Choose another place with --store.`);
  });
  return { ...study, report, reportPath };
}
