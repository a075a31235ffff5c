import type { Spend } from "../../experiments/run/run-state.js";
import type { JournalRecord } from "../../store/journal/records.js";

/** A whole reply, as the endpoint remembers it. `key` names the question, and the reply's text carries `serial`. */
export interface Sale {
  serial: number;
  key: string;
  tokens: number;
  costUsd: number;
}

export interface Evidence {
  /** "TASK HARNESS" */
  planned: string[];
  sales: Sale[];
  /** Replies that the endpoint began and broke, or never sent. A provider may bill them. */
  broken: number;
  /** The most calls that can have been under way at the faults that lose them. */
  inFlight: number;
  journal: JournalRecord[];
  rows: { task: string; harness: string; passed: boolean | null; tokens_bought: number | null }[];
  /** Rows of the view `events` that repeat another's trial and number. */
  repeatedEvents: number;
  spend: Spend;
  /** The notes that the command printed. */
  notes: string[];
  leftovers: string[];
}

const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one, 0);

function keptSerials({ journal }: Evidence): number[] {
  return journal.flatMap((record) =>
    record.type === "reply" ? [Number(/Reply (\d+)/.exec(JSON.stringify(record.reply.message))?.[1])] : [],
  );
}

function resultProblems({ planned, journal, rows }: Evidence): string[] {
  const graded = journal.filter((record) => record.type === "result").filter(({ outcome }) => outcome.reward !== null);
  const label = ({ task, harness }: { task: string; harness: string }) => `${task} ${harness}`;
  const miscounted = (place: string, labels: string[]) =>
    [...new Set([...planned, ...labels])].flatMap((trial) => {
      const count = labels.filter((one) => one === trial).length;
      return count === Number(planned.includes(trial)) ? [] : [`${trial} has ${count} results in the ${place}`];
    });
  const startsAgain = (result: (typeof graded)[number]) =>
    journal.slice(journal.indexOf(result)).some((later) => later.type === "start" && later.trial === result.trial);
  return [
    ...miscounted("journal", graded.map(label)),
    ...miscounted("table", rows.filter(({ passed }) => passed !== null).map(label)),
    ...graded.filter(startsAgain).map((result) => `${label(result)} was started after it had finished`),
    ...graded.filter(({ outcome }) => outcome.reward !== 1).map((result) => `${label(result)} was scored as a failure`),
    ...rows.filter(({ passed }) => passed === false).map((row) => `${label(row)} is a failure in the table`),
  ];
}

function spendProblems(evidence: Evidence): string[] {
  const { sales, broken, inFlight, rows, spend, notes } = evidence;
  const serials = keptSerials(evidence);
  const kept = sales.filter(({ serial }) => serials.includes(serial));
  const lost = sales.length - kept.length;
  const [tokens, costUsd] = [sum(kept.map((sale) => sale.tokens)), sum(kept.map((sale) => sale.costUsd))];
  const tabled = sum(rows.map((row) => row.tokens_bought ?? 0));
  const admitted = spend.lostCalls ?? 0;
  return [
    ...kept
      .filter((sale) => sales.some(({ key, serial }) => key === sale.key && serial > sale.serial))
      .map(({ key }) => `${key} was bought again though its reply was stored`),
    lost > inFlight && `${lost} replies were lost, and only ${inFlight} can have been in flight`,
    spend.calls !== kept.length && `${spend.calls} calls were counted, not ${kept.length}`,
    spend.tokens !== tokens && `${spend.tokens} tokens were counted, not ${tokens}`,
    Math.abs(spend.costUsd - costUsd) > 1e-9 && `$${spend.costUsd} was counted, not $${costUsd}`,
    tabled !== tokens && `the table holds ${tabled} bought tokens, not ${tokens}`,
    admitted < lost + broken && `${lost + broken} calls have an unknown cost, and the run admits to ${admitted}`,
    admitted > 0 && !notes.some((note) => note.includes("may have been billed")) && "no note tells of the lost calls",
  ].filter((problem) => problem !== false);
}

/** Each way in which a resumed run breaks the runner's promises. The scripted agent always solves its task. */
export function problemsIn(evidence: Evidence): string[] {
  return [
    ...resultProblems(evidence),
    ...spendProblems(evidence),
    ...(evidence.repeatedEvents > 0 ? [`${evidence.repeatedEvents} events are in the table twice`] : []),
    ...evidence.leftovers.map((thing) => `${thing} was left behind`),
  ];
}
