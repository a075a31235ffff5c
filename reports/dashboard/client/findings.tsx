import "./findings.css";
import { whole } from "../../../lib/text/wording.js";
import type { DrillDownGroup, DrillDownLink } from "../pages.js";
import { linkTo } from "../routes.js";
import { matches } from "./controls.js";
import { Details } from "./parts.js";

const FIRST_LINKS = 4;
const FIRST_GROUPS = 6;

export function matchingFindings(groups: DrillDownGroup[], search: string | undefined): DrillDownGroup[] {
  return groups
    .map((group) => ({
      ...group,
      leads: group.leads.filter((link) => matches(search, group.title, link.label, link.detail)),
    }))
    .filter((group) => group.leads.length > 0);
}

export function Findings({ groups }: { groups: DrillDownGroup[] }) {
  const rest = groups.slice(FIRST_GROUPS);
  return (
    <>
      <Cards groups={groups.slice(0, FIRST_GROUPS)} />
      {rest.length > 0 && (
        <Details name="findings" class="more-findings" summary={`${whole(rest.length)} more`}>
          <Cards groups={rest} />
        </Details>
      )}
    </>
  );
}

function Cards({ groups }: { groups: DrillDownGroup[] }) {
  return (
    <div class="findings">
      {groups.map(({ title, leads, more }) => {
        const shown = leads.length > FIRST_LINKS + 1 ? FIRST_LINKS : leads.length;
        const leftOut = more > 0 && <p class="left-out muted">{whole(more)} more are not listed.</p>;
        return (
          <section key={title} class="card finding">
            <header>
              <h3>{title}</h3>
              <span class="badge">{whole(leads.length + more)}</span>
            </header>
            <Links leads={leads.slice(0, shown)} />
            {leads.length > shown ? (
              <Details name={`finding ${title}`} summary={`${whole(leads.length - shown)} more`}>
                <Links leads={leads.slice(shown)} />
                {leftOut}
              </Details>
            ) : (
              leftOut
            )}
          </section>
        );
      })}
    </div>
  );
}

function Links({ leads }: { leads: DrillDownLink[] }) {
  return (
    <ul>
      {leads.map(({ label, detail, tone, to }) => (
        <li key={`${label} ${linkTo(to)}`}>
          <a class="lead" data-tone={tone} href={linkTo(to)}>
            <span>{label}</span>
            <span class="muted">{detail}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}
