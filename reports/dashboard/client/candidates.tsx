import "./candidates.css";
import { listed, plural } from "../../../lib/text/wording.js";
import type { CandidateInfo } from "../pages.js";
import { linkTo, type Route } from "../routes.js";
import { allOr, CopyButton, matches, Search, Select } from "./controls.js";
import { isSnapshot, usePage } from "./data.js";
import { Findings, matchingFindings } from "./findings.js";
import { type Branch, lineage, pruned } from "./lineage.js";
import { Empty, Notices, Pending, pageOf } from "./parts.js";
import { Patch } from "./patch.js";

function textsOf(candidate: CandidateInfo): (string | null)[] {
  const { id, status, base, proposer, rationale, prediction, patch, components, decisions, findings } = candidate;
  const links = findings.flatMap(({ title, leads }) => [title, ...leads.flatMap((link) => [link.label, link.detail])]);
  return [id, status, base, proposer, rationale, prediction, patch, ...components, ...decisions, ...links];
}

export function CandidatesView({ route }: { route: Route }) {
  const reply = usePage({ view: "candidates" });
  const page = pageOf(reply);
  if (!page) return <Pending reply={reply} title="The candidates could not be read" />;
  const { candidates } = page;
  const wanted = (each: CandidateInfo) =>
    (!route.status || each.status === route.status) && matches(route.search, ...textsOf(each));
  const trees = [...lineage(candidates)]
    .map(([base, branches]) => ({ base, branches: pruned(branches, wanted) }))
    .filter(({ branches }) => branches.length > 0);
  const open = route.candidate ? candidates.find(({ id }) => id === route.candidate) : candidates.findLast(wanted);
  return (
    <div class="stack">
      <header class="page-head">
        <div>
          <h1>Candidates</h1>
          <p class="muted">{plural(candidates.length, "proposed change")}, each under the one that it grew from</p>
        </div>
        {candidates.length > 0 && (
          <div class="toolbar">
            <Search route={route} label="Search reasons and patches" />
            <Select route={route} name="status" label="Status" options={allOr(candidates.map((each) => each.status))} />
          </div>
        )}
      </header>
      <Notices notices={page.notices} />
      {candidates.length === 0 ? (
        <Empty title="No candidates yet">
          The <code>propose</code> and <code>evolve</code> commands suggest changes to a harness from its failures.
        </Empty>
      ) : trees.length === 0 ? (
        <Empty title="No candidate matches" />
      ) : (
        <div class="candidates">
          <nav class="card lineage" aria-label="Lineage">
            {trees.map(({ base, branches }) => (
              <section key={base}>
                <h3>{base}</h3>
                <Tree branches={branches} route={route} open={open?.id} />
              </section>
            ))}
          </nav>
          {open ? <Candidate candidate={open} /> : <Empty title="There is no such candidate">{route.candidate}</Empty>}
        </div>
      )}
    </div>
  );
}

function Status({ status }: Pick<CandidateInfo, "status">) {
  return (
    <span class={`badge ${{ proposed: "", rejected: "bad", accepted: "good", reverted: "bad" }[status]}`}>
      {status}
    </span>
  );
}

function Tree({ branches, route, open }: { branches: Branch[]; route: Route; open: string | undefined }) {
  return (
    <ul>
      {branches.map(({ candidate: { id, status, components }, children }) => (
        <li key={id}>
          <a href={linkTo({ ...route, candidate: id })} aria-current={id === open}>
            <span>{id}</span>
            <Status status={status} />
            <span class="muted">{listed(components, 3)}</span>
          </a>
          {children.length > 0 && <Tree branches={children} route={route} open={open} />}
        </li>
      ))}
    </ul>
  );
}

function Candidate({ candidate }: { candidate: CandidateInfo }) {
  const { id, status, base, parent, proposer, rationale, prediction, patch, decisions } = candidate;
  const findings = matchingFindings(candidate.findings, undefined);
  return (
    <article class="stack">
      <section class="card section">
        <header>
          <div class="run-name">
            <h2>{id}</h2>
            <Status status={status} />
          </div>
          <p class="muted">
            Changes {parent ? <a href={linkTo({ view: "candidates", candidate: parent })}>{parent}</a> : base} ·
            proposed by {proposer}
          </p>
        </header>
        {decisions.map((decision) => (
          <p key={decision} class="prose">
            <b>Decision.</b> {decision}
          </p>
        ))}
        <p class="prose">{rationale}</p>
        {prediction && (
          <p class="prose">
            <b>Prediction.</b> {prediction}
          </p>
        )}
        <div class="page-head">
          <h3>Patch</h3>
          {!isSnapshot && <CopyButton label="Copy patch" text={() => patch} />}
        </div>
        <Patch patch={patch} />
      </section>
      {findings.length > 0 && <Findings groups={findings} />}
    </article>
  );
}
