import "./report.css";
import { useRef } from "preact/hooks";
import type { PageBlock, ReportPage } from "../../pages.js";
import type { QuestionView, Route } from "../../routes.js";
import { Search, Select } from "../controls.js";
import { usePage } from "../data.js";
import { Findings, matchingFindings } from "../findings.js";
import { Notices, Pending, pageOf } from "../parts.js";
import { BlockView, DataTable } from "./blocks.js";

export function ReportView({ route }: { route: Route & { view: QuestionView } }) {
  const reply = usePage(route);
  const page = pageOf(reply);
  // The choices outlast their page: they keep the focus while the next one loads, and are the way back from a bad one.
  const choices = useRef<ReportPage["choices"]>([]);
  if (page) choices.current = page.choices;
  return (
    <article class="report stack">
      {page && <Answer page={page} />}
      {(page || choices.current.length > 0) && (
        <div class="toolbar">
          {choices.current.map(({ key, label, value, options }) => (
            <Select
              key={key}
              route={route}
              name={key}
              label={label}
              value={page ? value : (route[key] ?? value)}
              options={options.map((option) => [option, option])}
            />
          ))}
          <Search route={route} label="Search this report" />
        </div>
      )}
      {page ? <Evidence page={page} search={route.search} /> : <Pending reply={reply} title="There is no answer" />}
    </article>
  );
}

function Answer({ page }: { page: ReportPage }) {
  return (
    <header class="answer">
      <p class="muted">{page.title}</p>
      <h2>{page.answer}</h2>
      {page.verdict && <p>{page.verdict}</p>}
      <Notices notices={page.notes} />
    </header>
  );
}

function Evidence({ page, search }: { page: ReportPage; search: string | undefined }) {
  const findings = matchingFindings(page.findings, search);
  return (
    <div class={page.findings.length > 0 ? "evidence with-findings" : "evidence"}>
      {page.findings.length > 0 && (
        <aside class="stack" aria-label="Findings">
          {findings.length > 0 ? <Findings groups={findings} /> : <p class="muted">No finding matches.</p>}
        </aside>
      )}
      <div class="stack">
        {sectionsOf(page).map(({ heading, blocks }, at) => (
          <section key={`${heading} ${at}`} class="card section">
            {heading && <h2>{heading}</h2>}
            {blocks.map((block, place) =>
              block.kind === "table" ? (
                <DataTable key={place} table={block} label={heading || "Summary"} search={search} />
              ) : (
                <BlockView key={place} block={block} />
              ),
            )}
          </section>
        ))}
      </div>
    </div>
  );
}

function sectionsOf({ summary, blocks }: ReportPage): { heading: string; blocks: PageBlock[] }[] {
  const repeated = blocks.some((block) => block.kind === "table" && block.headers.join() === summary.headers.join());
  const first: PageBlock[] = repeated || summary.rows.length === 0 ? [] : [{ kind: "table", ...summary }];
  const sections = [{ heading: "", blocks: [] as PageBlock[] }];
  for (const block of blocks) {
    if (block.kind === "heading") sections.push({ heading: block.text, blocks: [] });
    else sections.at(-1)?.blocks.push(block);
  }
  sections[0]?.blocks.push(...first);
  return sections.filter((section) => section.blocks.length > 0);
}
