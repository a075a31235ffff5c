import { type Message, type ToolCall, textOf } from "../../loop/messages.js";
import type { ModelRequest } from "../model.js";
import { readNotes } from "./notes.js";
import { nextMove, resumed } from "./plan.js";
import { initialState, type Move, noKnowledge, type State } from "./state.js";

/** A message and, for a reply, the results of its calls. */
type Turn = [Message, ...Message[]];

function turnsOf(messages: readonly Message[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    if (message.role === "tool") turns.at(-1)?.push(message);
    else turns.push([message]);
  }
  return turns;
}

export function toolCallsOf(move: Move, state: State): ToolCall[] {
  return move.calls.map(({ name, input }, index) => ({
    id: `call_${state.effort + 1}_${index + 1}`,
    name,
    arguments: JSON.stringify(input),
  }));
}

/**
 * Restores state from the notes in a summary or in a reply that cannot be replayed. The workspace must be read again.
 */
function recalled(state: State, text: string): State {
  const notes = readNotes(text);
  if (notes === null) return { ...state, ...noKnowledge() };
  const discounts = new Map([...state.discounts, ...notes.rejected.map((id): [string, number] => [id, 0])]);
  return {
    ...state,
    ...noKnowledge(),
    ...notes,
    effort: Math.max(state.effort, notes.effort),
    rejected: [],
    discounts,
  };
}

function afterTurn(state: State, [message, ...results]: Turn, moveAt: (state: State) => Move): State {
  const text = textOf(message);
  if (message.role === "assistant") {
    const move = moveAt(state);
    if (text !== move.text) return recalled(state, text);
    const texts = new Map(results.map((result) => [result.role === "tool" ? result.callId : "", textOf(result)]));
    return move.learn((call) => texts.get(message.toolCalls[move.calls.indexOf(call)]?.id ?? ""));
  }
  // A workflow's boilerplate says nothing about the task, and a long instruction would lower the effort limit.
  const instruction = text.replace(/\n\n<workflow>\n.*\n<\/workflow>/s, "");
  const briefed = message.role === "user" && state.instruction === null ? { ...state, instruction } : state;
  if (state.effort === 0 && readNotes(text) !== null) return recalled(briefed, text);
  return message.role === "user" && state.stopped ? resumed(briefed) : briefed;
}

/**
 * Replays a history: at each reply it works out its own move, and learns from the results if the two agree.
 * The caches only save time. A turn is reused only after the very same state, so no other history can leak in.
 */
export function replayer(seed: number, persistence = 1): (request: ModelRequest) => { state: State; move: Move } {
  const starts = new Map<string, State>();
  const moves = new WeakMap<State, Move>();
  const steps = new WeakMap<Message, { before: State; turn: Turn; after: State }>();
  const moveAt = (state: State): Move => {
    const move = moves.get(state) ?? nextMove(state);
    moves.set(state, move);
    return move;
  };
  return ({ messages, tools }) => {
    const names = tools.map(({ name }) => name).sort();
    let state = starts.get(names.join()) ?? initialState(seed, new Set(names), persistence);
    starts.set(names.join(), state);
    for (const turn of turnsOf(messages)) {
      const known = steps.get(turn[0]);
      const isSame =
        known?.before === state &&
        known.turn.length === turn.length &&
        known.turn.every((message, index) => message === turn[index]);
      const after: State = isSame ? known.after : afterTurn(state, turn, moveAt);
      if (!isSame) steps.set(turn[0], { before: state, turn, after });
      state = after;
    }
    return { state, move: moveAt(state) };
  };
}
