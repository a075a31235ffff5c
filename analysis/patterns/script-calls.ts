import { type AnyNode, type CallExpression, type Function as FunctionNode, parse } from "acorn";

/** A call of `tools.NAME(argument)`. What only a run could tell of the argument is undefined. */
export interface ScriptCall {
  name: string;
  argument: unknown;
}

/** What is known of each variable. An inner scope inherits from the outer one as its prototype. */
type Scope = Record<string, unknown>;

interface Reading {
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

function spend(work: number, reading: Reading): void {
  reading.work += work;
  if (reading.work > MAX_WORK) throw new RangeError("The script is too intricate to read.");
}

function joined(parts: readonly unknown[], separator: string, reading: Reading): string {
  const texts = parts.map((part) => (isText(part) ? String(part) : UNKNOWN_TEXT));
  for (const text of texts) spend(text.length + separator.length, reading);
  return texts.join(separator);
}

function propertyOf(owner: unknown, key: unknown, reading: Reading): unknown {
  if (!isText(key)) return undefined;
  if (owner !== TOOLS) return Object.hasOwn(Object(owner), key) ? Object(owner)[key] : undefined;
  const tool = Symbol(key);
  reading.tools.set(tool, String(key));
  return tool;
}

function keyOf(key: AnyNode, computed: boolean, scope: Scope, reading: Reading): unknown {
  return !computed && key.type === "Identifier" ? key.name : read(key, scope, reading);
}

function bind(pattern: AnyNode | null, value: unknown, scope: Scope, reading: Reading): void {
  spend(NODE_WORK, reading);
  if (pattern?.type === "Identifier") scope[pattern.name] = value;
  else if (pattern?.type === "VariableDeclaration") bind(pattern.declarations[0]?.id ?? null, value, scope, reading);
  else if (pattern?.type === "AssignmentPattern") {
    bind(pattern.left, value ?? read(pattern.right, scope, reading), scope, reading);
  } else if (pattern?.type === "ArrayPattern") {
    for (const [at, element] of pattern.elements.entries())
      bind(element, propertyOf(value, at, reading), scope, reading);
  } else if (pattern?.type === "ObjectPattern") {
    for (const property of pattern.properties.filter((one) => one.type === "Property")) {
      const key = keyOf(property.key, property.computed, scope, reading);
      bind(property.value, propertyOf(value, key, reading), scope, reading);
    }
  }
}

/** A list that is not known is taken to have one item, so that a loop's calls are seen once. */
const itemsOf = (list: unknown): unknown[] => (Array.isArray(list) ? list : [undefined]);

function readList(nodes: readonly (AnyNode | null)[], scope: Scope, reading: Reading): unknown[] {
  return nodes.flatMap((node) => {
    const items =
      node?.type === "SpreadElement" ? itemsOf(read(node.argument, scope, reading)) : [read(node, scope, reading)];
    spend(items.length * NODE_WORK, reading);
    return items;
  });
}

function entriesOf(value: unknown, reading: Reading): [string | number, unknown][] {
  const entries = Object.entries(Object(value));
  spend(entries.length * NODE_WORK, reading);
  return entries;
}

function define(node: FunctionNode, scope: Scope, reading: Reading): symbol {
  const defined = Symbol("function");
  reading.functions.set(defined, { node, scope });
  return defined;
}

/** Records the call of a tool, or reads the body of one of the script's own functions. */
function follow(callee: unknown, args: readonly unknown[], reading: Reading): unknown {
  const name = reading.tools.get(callee);
  if (name !== undefined) reading.calls.push({ name, argument: args[0] });
  const defined = reading.functions.get(callee);
  if (!defined) return undefined;
  const scope: Scope = Object.create(defined.scope);
  for (const [at, parameter] of defined.node.params.entries()) bind(parameter, args[at], scope, reading);
  return read(defined.node.body, scope, reading);
}

function readCall({ callee, arguments: given }: CallExpression, scope: Scope, reading: Reading): unknown {
  if (callee.type !== "MemberExpression") {
    return follow(read(callee, scope, reading), readList(given, scope, reading), reading);
  }
  const owner = read(callee.object, scope, reading);
  const method = keyOf(callee.property, callee.computed, scope, reading);
  const args = readList(given, scope, reading);
  const [first] = args;
  const member = propertyOf(owner, method, reading);
  if (member !== undefined) return follow(member, args, reading);
  if (method === "join" && Array.isArray(owner)) return joined(owner, isText(first) ? String(first) : ",", reading);
  if (method === "trim" && typeof owner === "string") return owner.trim();
  // Scripts use JSON.stringify to quote a word for the shell.
  if (method === "stringify" && isText(first)) return joined([JSON.stringify(first)], "", reading);
  if (method === "catch" || !reading.functions.has(first)) return undefined;
  const results = itemsOf(owner).map((item, at) => follow(first, [item, at], reading));
  return method === "map" && Array.isArray(owner) ? results : undefined;
}

/** Notes the calls below a node in order, and gives its value if the script's text alone settles that. */
function read(node: AnyNode | null | undefined, scope: Scope, reading: Reading): unknown {
  if (!node) return undefined;
  spend(NODE_WORK, reading);
  const inner = (child: AnyNode | null | undefined): unknown => read(child, scope, reading);
  const interpolated = (texts: readonly unknown[], expressions: readonly AnyNode[]): string =>
    joined(
      texts.flatMap((text, at) => (at < expressions.length ? [text, inner(expressions[at])] : [text])),
      "",
      reading,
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
      return joinsText ? joined(sides, "", reading) : undefined;
    }
    case "ArrayExpression":
      return readList(node.elements, scope, reading);
    case "ObjectExpression":
      return Object.fromEntries(
        node.properties.flatMap((property) => {
          if (property.type === "SpreadElement") return entriesOf(inner(property.argument), reading);
          const key = keyOf(property.key, property.computed, scope, reading);
          return [[isText(key) ? key : UNKNOWN_TEXT, inner(property.value)]];
        }),
      );
    case "MemberExpression":
      return propertyOf(inner(node.object), keyOf(node.property, node.computed, scope, reading), reading);
    case "VariableDeclarator":
      return bind(node.id, inner(node.init), scope, reading);
    case "AssignmentExpression": {
      const value = inner(node.right);
      const whole = node.operator === "+=" ? joined([inner(node.left), value], "", reading) : value;
      return bind(node.left, whole, scope, reading);
    }
    case "ArrowFunctionExpression":
    case "FunctionExpression":
      return define(node, scope, reading);
    case "FunctionDeclaration":
      return bind(node.id, define(node, scope, reading), scope, reading);
    case "CallExpression":
      return readCall(node, scope, reading);
    case "ForOfStatement":
      for (const item of itemsOf(inner(node.right))) {
        bind(node.left, item, scope, reading);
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
  const reading: Reading = { calls: [], functions: new Map(), tools: new Map(), work: 0 };
  const scope: Scope = Object.assign(Object.create(null), { tools: TOOLS });
  try {
    read(parse(source, { ecmaVersion: "latest", sourceType: "module" }), scope, reading);
    return reading.calls;
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RangeError) return [];
    throw error;
  }
}
