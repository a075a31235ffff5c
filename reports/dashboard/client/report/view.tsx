import "./report.css";
import { useRef } from "preact/hooks";
import { type Choice, choicesOf, type PageBlock, type ReportPage } from "../../pages.js";
import { linkTo, type QuestionView, type Route } from "../../routes.js";
import { choose, useNamedDefaults } from "../choices.js";
import { Search, Select } from "../controls.js";
import { shareReply, usePage } from "../data.js";
import { Findings, matchingFindings } from "../findings.js";
import { Notices, Pending, pageOf } from "../parts.js";
import { BlockView, DataTable } from "./blocks.js";

export function ReportView({ route }: { route: Route & { view: QuestionView } }) {
  const reply = usePage(route);
  const page = pageOf(reply);
  const own = choicesOf(reply);
  useNamedDefaults(route, page?.choices ?? [], (named) => shareReply(route, named));
  // The menus outlast their page, so that they keep the focus while the next one loads.
  const choices = useRef<Choice[]>([]);
  if (own.length > 0) choices.current = own;
  return (
    <article class="report stack">
      {page && <Answer page={page} />}
      {choices.current.length > 0 && (
        <div class="toolbar">
          {choices.current.map(({ key, label, value, options }) => (
            <Select
              key={key}
              route={route}
              name={key}
              label={label}
              value={page ? value : (route[key] ?? value)}
              options={options.map((option) => [option, option])}
              routeTo={(option) => choose(route, choices.current, key, option)}
            />
          ))}
          {page ? (
            <Search route={route} label="Search this report" />
          ) : (
            reply && <a href={linkTo({ view: route.view, run: route.run })}>Back to the defaults</a>
          )}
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
