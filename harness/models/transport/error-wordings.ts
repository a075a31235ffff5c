// Servers give these conditions no status of their own, and few give them a code, so their words must be matched.
// Each pattern is tried on the strings of an error's body, one to a line, with underscores turned into spaces.

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "im");

export const SPENT_QUOTA = anyOf(
  /insufficient (quota|balance|credits)|billing hard limit|credit balance is too low/,
  /specified API usage limits|spend limit reached/,
  // Gemini names the quota that ran out, and suggests a wait of seconds even for a daily one.
  /^Generate\w+PerDay/,
);

/** OpenRouter reserves credit for each call in flight, and has it back when they end. */
export const RESERVED_CREDIT = /in.flight/i;

export const BAD_KEY = /API key (invalid|not valid|expired)|pass a valid API key/i;

export const RATE_LIMIT = /rate.?limit|per (min|hour|day)|too many requests|throttl|please wait|\bquota\b/i;

export const CONTENT_POLICY = anyOf(
  /content.?(policy|filter|management|moderation)|usage polic|policy.?violation|ResponsibleAI/,
  /^((?!data|iam|access|org)\w+ policy|invalid prompt|refusal|safety)$/,
  /\bflagged\b|moderation|prohibited content|safety (system|filter|reason|setting|check|polic)/,
  /data inspection failed|(inappropriate|sensitive|unsafe|harmful) content|content exists risk/,
  /guardrail intervened|blocked by .{0,30}guardrail/,
);

/** The server could not parse what its own model wrote. */
export const MALFORMED_CALL = anyOf(
  /(error parsing|(failed|unable) to (parse|call|generate)|could not parse) .{0,20}(tool|function)/,
  /(tool use|tool call validation|tool call parsing|output parse) failed|malformed (function|tool).?call/,
  /model (produced|generated) (an? )?(invalid|malformed)|failed to parse input at pos|XML syntax error/,
);

export const NO_VISION = anyOf(
  /(image|vision|multi-?modal)( inputs?|s)? (is|are) not (supported|enabled)/,
  /(not|n't) support (image|vision|multi-?modal)|not a multi-?modal model/,
  /no endpoints found that support image|image url is only supported|unknown variant .image url/,
  /missing data required for image input|at most 0 image/,
);

export const NO_TOOLS = anyOf(
  /(not|n't) support (tool|function)|no endpoints found that support tool/,
  /\b(tools?|function calling)\b.{0,80}\bnot (supported|enabled|available)/,
  /(unsupported|unknown|unrecognized) (param|field|request argument).{0,20}\btools\b/,
  /requires --(jinja|enable-auto-tool-choice)/,
);

/** LM Studio says this with a 200. */
export const UNKNOWN_PATH = /(unexpected|unknown|unsupported) (endpoint|route|request url)/i;

const ABOUT_PROMPT = /context(?! (deadline|cancel))|\b(prompts?|inputs?|messages?|conversation|history|sequence)\b/i;
const ABOUT_REQUEST = /\b(request(ed)?|payload|total|tokens? (count|limit)|too many tokens|(model|seq) len)/i;
const ABOUT_OUTPUT = /\b(max|output|completion|new|budget) tokens|max.?output/i;
const SIZE = /token|length|\bsize\b|context|too (long|large)/i;
const EXCESS = anyOf(
  /too (long|large|many|big)|exceed|overflow|(longer|greater|larger|more) than|(not|n't) fit|\d (tokens )?> \d/,
  /(must|should) (be|have) (<=|\[|less|fewer|at most|no more)|reduce the (length|number|prompt)|limit (is|reached)/,
  /max(imum)? (context|prompt|input|sequence|model) (length|size|window|tokens)|(window|context) is full|\bover the/,
);
/** A name, a list of tools, an image or a wait can be too long as well, and a shorter history would not help. */
const ABOUT_SOMETHING_ELSE = anyOf(
  /\b(name|id|description|user|tools|stop|metadata)\W{0,4}(string|array) (is )?too long/,
  /\bimage.{0,40}(too large|exceeds)|took too long|taking too long|timed? ?out|deadline/,
);
/** vLLM subtracts the prompt from the window, and then complains of what is left. */
const NEGATIVE_ROOM = /max tokens must be at least 1, got (-\d|0)/i;

/** Whether an error says that the prompt does not fit. No two providers agree on the words, so it looks for the parts. */
export function saysOverflow(text: string): boolean {
  if (ABOUT_SOMETHING_ELSE.test(text)) return false;
  return text.split("\n").some((line) => {
    const isAboutPrompt = ABOUT_PROMPT.test(line) || (ABOUT_REQUEST.test(line) && !ABOUT_OUTPUT.test(line));
    return NEGATIVE_ROOM.test(line) || (isAboutPrompt && SIZE.test(line) && EXCESS.test(line));
  });
}
