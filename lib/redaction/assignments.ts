import { isRandomSecret, isSecretValue, looksRandom, SECRET_WORD } from "./names.js";

/** Gives the text that stands for a secret. */
export type Mask = (secret: string) => string;

/** The patterns allow for text that has been JSON-encoded several times. */
export const QUOTE = String.raw`\\{0,7}["']`;
const GAP = String.raw`(?:[ \t]|\\{1,4}t){0,20}`;
const SPACE = String.raw`(?:[ \t]|\\{1,4}t){1,20}`;
const NEW_LINE = String.raw`(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)${GAP}`;
const END_OF_NAME = String.raw`(?:${QUOTE})?\]?${GAP}`;
const TYPE = String.raw`[\w&'[\]<>|?.*, ]{1,50}?`;
/** A call around a literal, such as SecretStr("…") or Field(default="…"), or a prefix such as b"…". */
const WRAPPER = String.raw`(?:(?:(?:new )?(?:Secret(?:Str|String|Bytes)?(?:::new)?|String(?:::from)?|Some|\[\]byte|bytes|str|Field)\((?:default=)?)?(?:[bruL@](?=${QUOTE}))?)`;

const NAME_END = new RegExp(String.raw`(?:${SECRET_WORD}|_PAT(?![a-z]))[\w-]{0,40}`, "gi");
/** In a value, a slash may be escaped, as PHP and some JSON writers do. */
const BARE = String.raw`(?:[^\s"'\\,;&<>(){}[\]\x60]|\\{1,7}/|\\{1,4}u00(?:2[bBfF]|3[dD]))`;
const VALUE = new RegExp(
  String.raw`((?:${QUOTE}){3}|${QUOTE}|\x60)([^\n]{1,4000}?)(?<!\\)\1|(?:${QUOTE})?(${BARE}{1,200}[([{]?)`,
  "y",
);
const REST_OF_VALUE = new RegExp(`${BARE}{0,20000}`, "y");

/** What can stand between a name and its value. */
interface Link {
  pattern: RegExp;
  /** How sure we are that the value belongs to the name. A `near` one must also look random. */
  kind: "assigned" | "flag" | "declared" | "near";
  /** What must come before the name. */
  after?: RegExp;
}

function link(kind: Link["kind"], pattern: string, after?: RegExp): Link {
  return { kind, pattern: new RegExp(pattern, "y"), after };
}

const LINKS: Link[] = [
  // A typed declaration, as in Python, TypeScript, Rust, Kotlin, Go and C.
  link(
    "assigned",
    String.raw`(?:\??${GAP}:${TYPE}| (?:string|String|\[\]byte)|\[\d*\])${GAP}=${GAP}${WRAPPER}(?=${QUOTE}|\x60)`,
  ),
  link("assigned", String.raw`${END_OF_NAME}(?::=|=>|\?=|<-|[:=])${GAP}${WRAPPER}`),
  link("flag", SPACE, /--$/),
  // A flag in a list of arguments.
  link("flag", `${QUOTE},${GAP}`, /--$/),
  link("declared", SPACE, /(?:\b|\\[nt])(?:ENV|ARG|define|setenv|setx|set -[gxU]+)[ \t]+$/),
  // A pair of fields or attributes, as in Kubernetes and .NET, and an XML element.
  link("assigned", `(?:${QUOTE})?,?${GAP}(?:${NEW_LINE})?(?:${QUOTE})?[Vv]alue(?:${QUOTE})?${GAP}[:=]${GAP}`),
  link("declared", String.raw`>(?=[^<\s]{1,4000}<\\{0,7}/)`, /<$/),
  // A second argument or a default: setenv("KEY", "…"), env.KEY ?? "…" and ${KEY:-…}.
  link("near", String.raw`${END_OF_NAME}\)?${GAP}(?:,|\|\||\?\?|or)${GAP}(?:default=)?(?=${QUOTE})|:-`),
  // A value on the next line, as in YAML or after a formatter has wrapped it.
  link("near", String.raw`${END_OF_NAME}(?::${TYPE})?[:=]${GAP}(?:[|>][+-]?|\()?${NEW_LINE}(?:- )?`),
  // The first of a list, a query inside a query, and a word of a command or of .netrc.
  link("near", String.raw`${END_OF_NAME}[:=]${GAP}\[|%3[Dd]|${SPACE}`),
];

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function isSecret(kind: Link["kind"], name: string, between: string, value: string, isQuoted: boolean): boolean {
  if (kind === "near") return isRandomSecret(name, value);
  const isProse = kind === "flag" && /^-|^[A-Za-z_]+$/.test(value) && !looksRandom(value);
  // As in a shell, a URL or a command's flag, where a value needs no quotes.
  const needsNoQuotes = kind !== "assigned" || (between === "=" && /^[A-Z\d_]+$|^--/.test(name));
  const isCode = /[([{]$|^\w+\.[A-Za-z_]+$/.test(value);
  return !isProse && isSecretValue(name, value, isQuoted || (needsNoQuotes && !isCode));
}

/** The place of the secret that is given to the name which ends at `nameEnd`, if there is one. */
function secretAfter(text: string, name: string, nameEnd: number): { start: number; end: number } | null {
  const nameStart = nameEnd - name.replace(/^-+/, "").length;
  const before = text.slice(Math.max(0, nameStart - 20), nameStart);
  for (const { kind, pattern, after } of LINKS) {
    if (after && !after.test(before)) continue;
    const between = matchAt(pattern, text, nameEnd)?.[0];
    if (between === undefined) continue;
    const from = nameEnd + between.length;
    const [whole = "", quote, quoted, bare] = matchAt(VALUE, text, from) ?? [];
    const value = quoted ?? bare;
    if (!value || !isSecret(kind, name, between, value.replace(/\\+\//g, "/"), quote !== undefined)) continue;
    const end = from + whole.length - (quote?.length ?? 0);
    const rest = quote ? "" : (matchAt(REST_OF_VALUE, text, end)?.[0] ?? "");
    return { start: end - value.length, end: end + rest.length };
  }
  return null;
}

/** Replaces the values that code, settings and commands give to names such as `API_KEY`. */
export function maskAssignments(text: string, mask: Mask): string {
  let result = "";
  let done = 0;
  for (const match of text.matchAll(NAME_END)) {
    if (match.index < done) continue;
    const before = text.slice(Math.max(0, match.index - 40), match.index);
    const name = (/(?<!\\)[\w-]*(?:(?<=api|secret|access)\.)?$/.exec(before)?.[0] ?? "") + match[0];
    const secret = secretAfter(text, name, match.index + match[0].length);
    if (!secret) continue;
    result += text.slice(done, secret.start) + mask(text.slice(secret.start, secret.end));
    done = secret.end;
  }
  return result + text.slice(done);
}
