import { plural, whole } from "../../../../lib/text/wording.js";
import type { ShownEvidence } from "../../trajectory/evidence.js";
import type { TrialPage } from "../../trajectory/page.js";
import { isFoundIn } from "../../trajectory/rows.js";
import { Details } from "../parts.js";
import { Patch } from "../patch.js";
import { type Column, tinted } from "./row.js";
import { FoldScope, Marked, Text } from "./text.js";

const FIRST_TESTS = 5;

interface Props {
  column: Column;
  search: RegExp | null;
}

/** Whether the search is in the grading of a trial, and whether it is in its change. */
function foundIn({ row, graderOutput, evidence }: TrialPage, search: RegExp | null) {
  const { failedTests = [], cuts = [], artifacts = [], diff } = evidence ?? {};
  const tests = failedTests.flatMap(({ name, message }) => [name, message]);
  return {
    grading: isFoundIn(search, row.error, ...tests, graderOutput),
    change: isFoundIn(search, diff, ...artifacts, ...cuts),
  };
}

export function outcomeMatches({ page }: Column, search: RegExp | null): boolean {
  const { grading, change } = foundIn(page, search);
  return grading || change;
}

export function hasOutcome({ page }: Column): boolean {
  return Boolean(page.evidence || page.graderOutput || page.row.error);
}

function FailedTests({ column, search, evidence }: Props & { evidence: ShownEvidence }) {
  const items = evidence.failedTests.map(({ name, message }, at) => (
    <li key={at}>
      <code>
        <Marked text={name} search={search} />
      </code>
      {message && <Text passage={{ style: "output", text: message }} search={search} />}
    </li>
  ));
  const shown = search ? items.length : FIRST_TESTS;
  return (
    <>
      <ul class="tj-tests" aria-label="Failed tests">
        {items.slice(0, shown)}
      </ul>
      {items.length > shown && (
        <Details name={`tests ${column.page.trial}`} summary={`${whole(items.length - shown)} more`}>
          <ul class="tj-tests">{items.slice(shown)}</ul>
        </Details>
      )}
    </>
  );
}

function whyNoOutput({ running, graderOutput }: TrialPage): string {
  if (running) return "It is not graded yet.";
  return graderOutput === "" ? "The grader printed nothing." : "No output of the grader is stored.";
}

function Grading({ column, search }: Props) {
  const { row, graderOutput, evidence } = column.page;
  const { passed = 0, failed = 0 } = evidence?.tests ?? {};
  return (
    <section class="tj-arm tj-grading" style={tinted(column)}>
      <header>
        <h2>Grader: {column.name}</h2>
        {passed + failed > 0 && (
          <span class={`tj-tag ${failed > 0 ? "tj-bad" : "tj-good"}`}>
            {failed > 0
              ? `${whole(failed)} of ${plural(passed + failed, "test")} failed`
              : `${plural(passed, "test")} passed`}
          </span>
        )}
      </header>
      {row.error && <Text passage={{ style: "prose", text: row.error }} search={search} />}
      {evidence && failed > 0 && <FailedTests column={column} search={search} evidence={evidence} />}
      {graderOutput ? (
        <Text passage={{ style: "output", text: graderOutput }} search={search} />
      ) : (
        <p class="tj-aside">{whyNoOutput(column.page)}</p>
      )}
    </section>
  );
}

function Change({ column, search }: Props) {
  const { trial, evidence } = column.page;
  const { diff = null, files = 0, artifacts = [], cuts = [] } = evidence ?? {};
  return (
    <section class="tj-arm tj-change" style={tinted(column)}>
      <header>
        <h2>Diff: {column.name}</h2>
        {files > 0 && <span class="tj-tag">{plural(files, "file")}</span>}
      </header>
      {cuts.map((cut) => (
        <p key={cut} class="tj-aside">
          {cut}
        </p>
      ))}
      {diff && <Patch patch={diff} name={trial} search={search} />}
      {diff === "" && files === 0 && <p class="tj-aside">It changed no file.</p>}
      {diff === null && <p class="tj-aside">No diff is stored.</p>}
      {artifacts.length > 0 && <p class="tj-aside">Artifacts: {artifacts.join(", ")}</p>}
    </section>
  );
}

/** Why each trial ended as it did: the grader's findings, and then the diff. A search leaves the parts that match. */
export function Outcomes({ columns, search }: { columns: Column[]; search: RegExp | null }) {
  const found = columns.map(({ page }) => foundIn(page, search));
  const parts = [
    { View: Grading, isShown: found.some(({ grading }) => grading) },
    { View: Change, isShown: found.some(({ change }) => change) && columns.some(({ page }) => page.evidence) },
  ];
  return (
    <>
      {parts.map(
        ({ View, isShown }, at) =>
          isShown && (
            <div key={at} class="tj-columns tj-outcomes">
              {columns.map((column) => (
                <FoldScope.Provider key={column.page.trial} value={column.page.trial}>
                  <View column={column} search={search} />
                </FoldScope.Provider>
              ))}
            </div>
          ),
      )}
    </>
  );
}
