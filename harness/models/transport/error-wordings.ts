// Servers give these conditions no status of their own, and few give them a code, so their words must be matched.
// Each pattern is tried on the strings of an error's body, one to a line, without links, and with underscores turned
// into spaces.

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "im");

export const SPENT_QUOTA = anyOf(
  /insufficient (quota|balance|credits)|billing hard limit|credit balance is too low/,
  /specified API usage limits|spend limit reached|usage limit (has been )?reached|key limit exceeded/,
  /(reached|exceeded) .{0,30}spend(ing)? (limit|cap)|spend(ing)? (limit|cap) .{0,12}(reached|exceeded)/,
  /budget has been exceeded|^budget exceeded$|exceeded.?budget|^exceeded current quota error$/,
  /(credits?|balance|funds) (is |are )?(depleted|exhausted|insufficient)|(out of|insufficient) (credit|funds)/,
  /^(billing (not active|error)|arrearage)$|余额不足/,
  // Gemini names the quota that ran out, and suggests a wait of seconds even for a daily one.
  /^Generate\w+PerDay/,
);

/** OpenRouter reserves credit for each call in flight, and has it back when they end. */
export const RESERVED_CREDIT = /in.flight/i;

/** An account that was closed may have been closed for a policy, and that is no refusal of one request. */
export const BAD_KEY = anyOf(
  /API key (is )?(invalid|not valid|expired)|(pass a valid|invalid|incorrect) API key|^authentication error$/,
  /API key .{0,20}(flagged|leaked|revoked)|access (was )?terminated/,
  /(account|organi[sz]ation) (is|was|has been) (suspended|disabled|deactivated|banned)/,
);

/** An error inside a stream may have no status, and only its type then says that the request is at fault. */
export const INVALID_REQUEST = /^(invalid request error|not found error|model not found)$/im;

/** The error quotes the field's name, which can be any word, such as `safety_settings`. */
export const UNKNOWN_FIELD = /(unknown|unsupported|unrecognized) (param|field|name|request argument)/i;

export const RATE_LIMIT = /rate.?limit|per (min|hour|day)|too many requests|throttl|please wait|\bquota\b(?! project)/i;

/** Proxies pass these on under any status. */
export const PLAIN_REFUSAL = /content.?policy.?violation|blocked by content filter|(in|out)put new sensitive/i;

const CONTENT_POLICY = anyOf(
  /content.?(policy|filter|management|moderation)|usage polic|policy.?violation|ResponsibleAI/,
  /^((?!data|iam|access|org)\w+ policy|invalid prompt|refusal|safety)$/,
  /\bflagged\b|(?<!-)moderation|prohibited content|safety (system|filter|reason|setting|check|polic)/,
  /data inspection failed|(inappropriate|sensitive|unsafe|harmful) content|content exists risk/,
  /guardrail intervened|blocked by .{0,30}guardrail/,
  /violat\w+ .{0,30}(guidelines|terms of|polic)|considered high risk|敏感内容/,
);
/** A filter that is down has judged nothing, and a web page comes from a firewall on the way. */
const NO_JUDGEMENT = /unavailable|timed out|<html/i;

export function saysRefusal(text: string): boolean {
  return CONTENT_POLICY.test(text) && !NO_JUDGEMENT.test(text);
}

/** The server could not parse what its own model wrote. */
export const MALFORMED_CALL = anyOf(
  /(error parsing|(failed|unable) to (parse|call|generate)|could not parse) (?!tools\b).{0,20}(tool|function)/,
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
  /(unsupported|unknown|unrecognized|not support) (param|field|request argument).{0,20}\btools\b/,
  /requires --(jinja|enable-auto-tool-choice)/,
);

/** LM Studio says this with a 200. */
export const UNKNOWN_PATH = /(unexpected|unknown|unsupported) (endpoint|route|request url)/i;

const ABOUT_PROMPT = /context(?! (deadline|cancel))|\b(prompts?|inputs?|messages?|conversation|history|sequence)\b/i;
const ABOUT_REQUEST = /\b(request(ed)?|payload|total|tokens? (count|limit)|too many tokens|(model|seq) len)/i;
const ABOUT_OUTPUT = /\b(max|output|completion|new|budget) tokens|max.?output/i;
const SIZE = /token|length|\bsize\b|context|too (long|large|big)|text bytes|(prompt|input) exceeds/i;
const EXCESS = anyOf(
  /too (long|large|many|big)|exceed|overflow|(longer|greater|larger|more) than|(not|n't) fit|\d (tokens )?> \d/,
  /(must|should) (be|have) (<=|\[|less|fewer|at most|no more)|reduce the (length|number|prompt|input)|limit (is|reached)/,
  /max(imum)? (context|prompt|input|sequence|model) (length|size|window|tokens)|(window|context) is full|\bover the/,
  /\d{3}.{0,30}\bbut\b.{0,80}\d{3}|out of room/,
);
/** A name, a list of tools, an image, a queue or a wait can be too long as well, and a shorter history would not help. */
const ABOUT_SOMETHING_ELSE = anyOf(
  /\b(name|id|key|description|user|tools|tool calls|stop|metadata)\W{0,4}(string|array) (is )?too long/,
  /\bimage.{0,40}(too large|exceeds)|took too long|taking too long|timed? ?out|deadline/,
  /image dimension|too many images|stop sequence|maximum value for \W?max/,
  /\b(queue|overloaded|concurrent|headers?|uri|grpc)\b|out of memory/,
);
/** These leave no doubt, whatever else the error holds. A proxy may add its own settings, such as its time-out. */
const PLAIN_OVERFLOW = anyOf(
  /context.?(length|window|size).?exceeded|(prompt|input) is too long|maximum context length is/,
  /(上下文|输入|prompt).{0,6}(超过|超出|超长|过长)|(超过|超出).{0,12}上下文/,
);
/** A validation error says "input" for any field, even the output cap, so that word need not mean the prompt. */
const VALIDATOR_WORDS = /input should be|input validation error|['"]input['"]:/gi;
/** vLLM subtracts the prompt from the window, and then complains of what is left. */
const NEGATIVE_ROOM = /max tokens must be at least 1, got (-\d|0)/i;

/** Whether an error says that the prompt does not fit. No two providers agree on the words, so it looks for the parts. */
export function saysOverflow(text: string, status: number | null): boolean {
  if (PLAIN_OVERFLOW.test(text)) return true;
  if (ABOUT_SOMETHING_ELSE.test(text)) return false;
  if (status === 413) return true;
  return text.split("\n").some((line) => {
    const isAboutPrompt = ABOUT_OUTPUT.test(line)
      ? ABOUT_PROMPT.test(line.replace(VALIDATOR_WORDS, ""))
      : ABOUT_PROMPT.test(line) || ABOUT_REQUEST.test(line);
    return NEGATIVE_ROOM.test(line) || (isAboutPrompt && SIZE.test(line) && EXCESS.test(line));
  });
}
