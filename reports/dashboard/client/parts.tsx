import type { ComponentChildren } from "preact";
import type { Reply } from "../pages.js";
import { useKept } from "./place.js";

const FIRST_NOTICES = 3;

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  );
}

/** What stands in for a page that is not there, or not yet. */
export function Pending({ reply, title }: { reply: Reply<unknown> | undefined; title: string }) {
  if (reply && "problem" in reply) return <Empty title={title}>{reply.problem}</Empty>;
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

export function pageOf<Page>(reply: Reply<Page> | undefined): Page | undefined {
  return reply && "page" in reply ? reply.page : undefined;
}

interface DetailsProps {
  /** Tells it from the page's others. */
  name: string;
  summary: string;
  class?: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** A fold that is as it was left when the reader comes back. */
export function Details({ name, summary, class: classes, startsOpen = false, children }: DetailsProps) {
  const [open, setOpen] = useKept(`details ${name}`, startsOpen);
  return (
    <details class={classes} open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {children}
    </details>
  );
}

export function Notices({ notices }: { notices: string[] }) {
  if (notices.length === 0) return null;
  const shown = notices.length > FIRST_NOTICES + 1 ? FIRST_NOTICES : notices.length;
  const lines = notices.map((notice) => <p key={notice}>{notice}</p>);
  return (
    <div class="notices">
      {lines.slice(0, shown)}
      {lines.length > shown && (
        <Details name="notices" summary={`${lines.length - shown} more notes`}>
          {lines.slice(shown)}
        </Details>
      )}
    </div>
  );
}

/** What is too wide scrolls by itself, so the page never does. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <section class="scroller" aria-label={label}>
      {children}
    </section>
  );
}
