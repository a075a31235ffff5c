import { type AnyNode, type CallExpression, type Function as FunctionNode, parse } from "acorn";

/** A call of `tools.NAME(argument)`. Any part of the argument that is known only at run time is undefined. */
export interface ScriptCall {
  name: string;
  argument: unknown;
}

/** What is known of each variable. An inner scope inherits from the outer one as its prototype. */
type Scope = Record<string, unknown>;

interface WalkState {
  calls: ScriptCall[];
  /** The functions that the script defines, by the symbols that stand for them among the values. */
  functions: Map<unknown, { node: FunctionNode; scope: Scope }>;
  /** The names of the tools, by their symbols. */
  tools: Map<unknown, string>;
  /** Nodes visited and characters joined so far. */
  work: number;
}

/** Loops within loops, or a string that is doubled again and again, would otherwise take any time and memory. */
const MAX_WORK = 5_000_000;
const NODE_WORK = 50;
const TOOLS = Symbol("tools");
/** In a command this reads as a shell variable, which is not expanded either. */
const UNKNOWN_TEXT = "$UNKNOWN";

const isNode = (value: unknown): value is AnyNode => typeof Object(value).type === "string";
const isText = (value: unknown): value is string | number => typeof value === "string" || typeof value === "number";

function spend(work: number, state: WalkState): void {
  state.work += work;
  if (state.work > MAX_WORK) throw new RangeError("The script is too intricate to read.");
}

function joined(parts: readonly unknown[], separator: string, state: WalkState): string {
  const texts = parts.map((part) => (isText(part) ? String(part) : UNKNOWN_TEXT));
  for (const text of texts) spend(text.length + separator.length, state);
  return texts.join(separator);
}

function propertyOf(owner: unknown, key: unknown, state: WalkState): unknown {
  if (!isText(key)) return undefined;
  if (owner !== TOOLS) return Object.hasOwn(Object(owner), key) ? Object(owner)[key] : undefined;
  const tool = Symbol(key);
  state.tools.set(tool, String(key));
  return tool;
}

function keyOf(key: AnyNode, computed: boolean, scope: Scope, state: WalkState): unknown {
  return !computed && key.type === "Identifier" ? key.name : read(key, scope, state);
}

function bind(pattern: AnyNode | null, value: unknown, scope: Scope, state: WalkState): void {
  spend(NODE_WORK, state);
  if (pattern?.type === "Identifier") scope[pattern.name] = value;
  else if (pattern?.type === "VariableDeclaration") bind(pattern.declarations[0]?.id ?? null, value, scope, state);
  else if (pattern?.type === "AssignmentPattern") {
    bind(pattern.left, value ?? read(pattern.right, scope, state), scope, state);
  } else if (pattern?.type === "ArrayPattern") {
    for (const [at, element] of pattern.elements.entries()) bind(element, propertyOf(value, at, state), scope, state);
  } else if (pattern?.type === "ObjectPattern") {
    for (const property of pattern.properties.filter((one) => one.type === "Property")) {
      const key = keyOf(property.key, property.computed, scope, state);
      bind(property.value, propertyOf(value, key, state), scope, state);
    }
  }
}

/** A list that is not known is taken to have one item, so that a loop's calls are seen once. */
const itemsOf = (list: unknown): unknown[] => (Array.isArray(list) ? list : [undefined]);

function readList(nodes: readonly (AnyNode | null)[], scope: Scope, state: WalkState): unknown[] {
  return nodes.flatMap((node) => {
    const items =
      node?.type === "SpreadElement" ? itemsOf(read(node.argument, scope, state)) : [read(node, scope, state)];
    spend(items.length * NODE_WORK, state);
    return items;
  });
}

function entriesOf(value: unknown, state: WalkState): [string | number, unknown][] {
  const entries = Object.entries(Object(value));
  spend(entries.length * NODE_WORK, state);
  return entries;
}

function define(node: FunctionNode, scope: Scope, state: WalkState): symbol {
  const defined = Symbol("function");
  state.functions.set(defined, { node, scope });
  return defined;
}

/** Records the call of a tool, or reads the body of one of the script's own functions. */
function follow(callee: unknown, args: readonly unknown[], state: WalkState): unknown {
  const name = state.tools.get(callee);
  if (name !== undefined) state.calls.push({ name, argument: args[0] });
  const defined = state.functions.get(callee);
  if (!defined) return undefined;
  const scope: Scope = Object.create(defined.scope);
  for (const [at, parameter] of defined.node.params.entries()) bind(parameter, args[at], scope, state);
  return read(defined.node.body, scope, state);
}

function readCall({ callee, arguments: given }: CallExpression, scope: Scope, state: WalkState): unknown {
  if (callee.type !== "MemberExpression") {
    return follow(read(callee, scope, state), readList(given, scope, state), state);
  }
  const owner = read(callee.object, scope, state);
  const method = keyOf(callee.property, callee.computed, scope, state);
  const args = readList(given, scope, state);
  const [first] = args;
  const member = propertyOf(owner, method, state);
  if (member !== undefined) return follow(member, args, state);
  if (method === "join" && Array.isArray(owner)) return joined(owner, isText(first) ? String(first) : ",", state);
  if (method === "trim" && typeof owner === "string") return owner.trim();
  // Scripts use JSON.stringify to quote a word for the shell.
  if (method === "stringify" && isText(first)) return joined([JSON.stringify(first)], "", state);
  if (method === "catch" || !state.functions.has(first)) return undefined;
  const results = itemsOf(owner).map((item, at) => follow(first, [item, at], state));
  return method === "map" && Array.isArray(owner) ? results : undefined;
}

/** Notes the calls below a node in order, and gives its value if the script's text alone settles that. */
function read(node: AnyNode | null | undefined, scope: Scope, state: WalkState): unknown {
  if (!node) return undefined;
  spend(NODE_WORK, state);
  const inner = (child: AnyNode | null | undefined): unknown => read(child, scope, state);
  const interpolated = (texts: readonly unknown[], expressions: readonly AnyNode[]): string =>
    joined(
      texts.flatMap((text, at) => (at < expressions.length ? [text, inner(expressions[at])] : [text])),
      "",
      state,
    );
  switch (node.type) {
    case "Literal":
      return isText(node.value) ? node.value : undefined;
    case "Identifier":
      return scope[node.name];
    case "AwaitExpression":
      return inner(node.argument);
    case "TemplateLiteral":
      return interpolated(
        node.quasis.map(({ value }) => value.cooked),
        node.expressions,
      );
    case "TaggedTemplateExpression":
      // String.raw is the only tag that the script's runtime has.
      return interpolated(
        node.quasi.quasis.map(({ value }) => value.raw),
        node.quasi.expressions,
      );
    case "BinaryExpression": {
      const sides = [inner(node.left), inner(node.right)];
      const joinsText = node.operator === "+" && sides.some((side) => typeof side === "string");
      return joinsText ? joined(sides, "", state) : undefined;
    }
    case "ArrayExpression":
      return readList(node.elements, scope, state);
    case "ObjectExpression":
      return Object.fromEntries(
        node.properties.flatMap((property) => {
          if (property.type === "SpreadElement") return entriesOf(inner(property.argument), state);
          const key = keyOf(property.key, property.computed, scope, state);
          return [[isText(key) ? key : UNKNOWN_TEXT, inner(property.value)]];
        }),
      );
    case "MemberExpression":
      return propertyOf(inner(node.object), keyOf(node.property, node.computed, scope, state), state);
    case "VariableDeclarator":
      return bind(node.id, inner(node.init), scope, state);
    case "AssignmentExpression": {
      const value = inner(node.right);
      const whole = node.operator === "+=" ? joined([inner(node.left), value], "", state) : value;
      return bind(node.left, whole, scope, state);
    }
    case "ArrowFunctionExpression":
    case "FunctionExpression":
      return define(node, scope, state);
    case "FunctionDeclaration":
      return bind(node.id, define(node, scope, state), scope, state);
    case "CallExpression":
      return readCall(node, scope, state);
    case "ForOfStatement":
      for (const item of itemsOf(inner(node.right))) {
        bind(node.left, item, scope, state);
        inner(node.body);
      }
      return undefined;
    case "Program":
    case "BlockStatement":
      // A function may be called above its declaration.
      for (const statement of node.body.filter(({ type }) => type === "FunctionDeclaration")) inner(statement);
      for (const statement of node.body) inner(statement);
      return undefined;
    default:
      for (const child of Object.values(node).flat().filter(isNode)) inner(child);
      return undefined;
  }
}

/**
 * The tool calls in a JavaScript module, in order, or none if it cannot be read. The script is parsed and never run:
 * constants, loops over them and its own functions are followed, and both sides of a condition count.
 */
export function callsInScript(source: string): ScriptCall[] {
  const state: WalkState = { calls: [], functions: new Map(), tools: new Map(), work: 0 };
  const scope: Scope = Object.assign(Object.create(null), { tools: TOOLS });
  try {
    read(parse(source, { ecmaVersion: "latest", sourceType: "module" }), scope, state);
    return state.calls;
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RangeError) return [];
    throw error;
  }
}
