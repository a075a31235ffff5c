/** Gives the text that stands for a secret. */
export type Mask = (secret: string) => string;

/** In JSON-encoded or coloured text, a word can follow the letter that ends an escape. */
export const AFTER_ESCAPE = String.raw`(?<=\\[nrt]|\\u00[\da-f]{2}|\[[\d;]{0,12}m)`;
const START = String.raw`(?:(?<![A-Za-z\d])|${AFTER_ESCAPE}|(?<=%[\dA-F]{2}))`;
const QUOTE = String.raw`\\{0,7}["']`;

/** Each either takes the whole run of characters that it scans or is bounded, which keeps the search linear. */
const KEY_FORMATS = [
  String.raw`sk-[\w-]{20,}`,
  String.raw`(?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|gsk|npm|r8|do[opr]_v1|shp(?:at|ss|ca)|lin_api)_[A-Za-z\d]{20,}`,
  String.raw`(?:github_pat_|lsv2_(?:pt|sk)_|glpat-|xai-|pplx-|nvapi-|tvly-|dckr_pat_|GOCSPX-|pypi-AgE|ya29\.|hvs\.)[\w-]{20,}`,
  String.raw`(?:xox[abeprs]|xapp)-\d[A-Za-z\d-]{10,}`,
  String.raw`(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d+])`,
  String.raw`AIza[\w-]{35}(?![\w+])`,
  String.raw`SG\.[\w-]{22}\.[\w-]{43}`,
  String.raw`AGE-SECRET-KEY-1[A-Z\d]{58}`,
  String.raw`(?:(?<![\w-])|${AFTER_ESCAPE})eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
];
const KEY = new RegExp(`${START}(?:${KEY_FORMATS.join("|")})`, "g");
const WEBHOOK = /(hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)([\w/-]{20,})/g;
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:(?!-----)[\s\S]){0,20000}-----END [A-Z\d ]{1,50}-----|(?:(?:\s|\\{1,4}[nr]){1,20}[A-Za-z\d+/=]{16,4000}){1,400})/g;
const URL_USER = /(:\\?\/\\?\/)([^\s/\\:@"'<>[\]]{0,200})(?::([^\s/\\"'<>]{1,300}))?@(?=[\w[])/g;
const HEADER = new RegExp(
  String.raw`((?:authorization(?:${QUOTE})?\]?[ \t]{0,4}[:=,][ \t]{0,4}(?:${QUOTE})?(?:(?:basic|bearer|token|apikey|key) )?)|\bbearer )([\w.~+/=-]{8,})`,
  "gi",
);
const CURL_USER = /(\bcurl\b[^\n]{0,200}? (?:-u ?|--user[ =])\\?["']?[\w.@-]{1,64}:)([^\s"'\\]{1,200})/g;

const SECRET_WORD = "(?:key(?:_base)?|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth|cookie)";
const BARE = String.raw`[^\s"'\\,;&<>(){}[\]\x60]`;
const REST_OF_VALUE = new RegExp(`${BARE}*`, "y");
const ASSIGNMENT = new RegExp(
  String.raw`${SECRET_WORD}(?:(?:${QUOTE})?\]?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}|(?<=--[a-z-]{3,30}) )` +
    String.raw`(?=(${QUOTE})([^\n]{1,4000}?)(?<!\\)\1|(?:${QUOTE})?(${BARE}{1,200}[([{]?))`,
  "gi",
);
const SECRET_NAME = new RegExp(`${SECRET_WORD}$`, "i");
const PASSWORD_NAME = /(?:pass(?:word|wd|phrase)|[_-]pass|[_-]pwd)$/i;
/** A bare `key` or `token` is far more often a lookup key or a lexer's token. */
const CREDENTIAL_NAME =
  /(?:secret|credentials?|(?:api|access|secret|private|auth|signing|encryption|account|master|license|subscription|refresh|session|bot)[_-]?(?:key|token)(?:_base)?)$/i;
const HARMLESS_NAME =
  /(?:public|pub|cache|primary|foreign|sort|partition|idempotency|gpg|page|mon|hot|tur|object|group)[_-]?(?:key|token)$|(?:by|com)pass$|^(?:old)?pwd$/i;
const STAND_IN =
  /\[secret-\d|^[$%<{*]+[A-Za-z_{(*]|\$[{(]|\{\w*\}$|^(.)\1*$|^(?:your|my)[_ -]|\.\.\.|…|^(?:null|none|true|false|undefined|string|str|required|optional|pass(?:word|wd)?|secret|redacted)$/i;
const PLACE = /^(?:~|\.{1,2})?\/[\w.-]+(?:\/[a-z.][\w.-]*)*\/?$|^[a-z]+:\/\/|^[A-Z]:\\/;
/** As UTF-16 or UTF-8. Other escaped bytes are no text, and may be a key. */
const ESCAPED_CHARACTER = /\\u[\da-f]{4}|\\x[c-f][\da-f](?:\\+x[89ab][\da-f]){1,3}/gi;

/** Mixes letters and digits as no word or name does, or changes case as often. Escaped characters do not count. */
function looksRandom(value: string): boolean {
  const start = value.slice(0, 200).replace(ESCAPED_CHARACTER, " ");
  const count = (pattern: RegExp): number => start.match(pattern)?.length ?? 0;
  return (
    count(/[A-Za-z]\d|\d[A-Za-z]/g) >= 3 || /[A-Za-z]\d{5}/.test(start) || count(/[a-z][A-Z]/g) * 5 >= start.length
  );
}

/** Whether a value that is given to `name` is likely a secret. An unquoted one may be code instead. */
export function isSecretValue(name: string, value: string, isLiteral: boolean): boolean {
  if (!SECRET_NAME.test(name) || HARMLESS_NAME.test(name) || value.length < 4) return false;
  const start = value.slice(0, 200);
  if (STAND_IN.test(start) || PLACE.test(start) || (!isLiteral && /[([{]$|^[=:-]/.test(value))) return false;
  if (PASSWORD_NAME.test(name)) {
    // After a prompt such as "Password: ", what lies between two quotes is code.
    if (/\s|^[),;]/.test(value)) return isLiteral && /^[\p{L}\d][\p{L}\d !@#$%^&*'-]*$/u.test(value);
    return isLiteral || (/[\d!@#%^*]/.test(value) && !/^\w+\.[a-z_]|^(?:new_?|raw_?)?pass(?:word)?\d$/.test(start));
  }
  if (/\s/.test(value)) return false;
  const isNamed = CREDENTIAL_NAME.test(name) || /[A-Z\d]_(?:KEY|TOKEN|AUTH)$/.test(name);
  if (!isNamed)
    return value.length >= 16 && looksRandom(value) && !(/key$/i.test(name) && /^[\da-f-]+$|[:./]/.test(value));
  if (value.length < 8 || /^[\d.]+$/.test(value)) return false;
  if (/^(?=.*\d)(?=.*[a-z][A-Z])[A-Za-z\d+/=]{24,}$/.test(start)) return true;
  return looksRandom(value) || (isLiteral && (/\d/.test(value) || !isIdentifier(start)));
}

function isIdentifier(text: string): boolean {
  return /^[A-Za-z_][\w./:-]*$/.test(text);
}

function maskAssignments(text: string, mask: Mask): string {
  let [result, done] = ["", 0];
  for (const match of text.matchAll(ASSIGNMENT)) {
    if (match.index < done) continue;
    const [head, quote, quoted, bare] = match;
    const value = quoted ?? bare ?? "";
    const before = text.slice(Math.max(0, match.index - 40), match.index);
    const name = (/(?<!\\)[\w-]*$/.exec(before)?.[0] ?? "") + (/^\w+/.exec(head)?.[0] ?? "");
    // As in a shell, a URL or a command's flag, where a value needs no quotes.
    const isSetting = /^[A-Z\d_]+$|^--/.test(name) && /^\w+[= ]$/.test(head) && !/[([{]$|^\w+\.[A-Za-z_]+$/.test(value);
    const isProse = head.endsWith(" ") && name.startsWith("--") && /^-|^[A-Za-z_]+$/.test(value) && !looksRandom(value);
    if (isProse || !isSecretValue(name, value, quote !== undefined || isSetting)) continue;
    const from = match.index + head.length;
    const start = quote ? from + quote.length : text.indexOf(value, from);
    REST_OF_VALUE.lastIndex = start + value.length;
    const secret = quote ? value : value + (REST_OF_VALUE.exec(text)?.[0] ?? "");
    result += text.slice(done, start) + mask(secret);
    done = start + secret.length;
  }
  return result + text.slice(done);
}

/** Whether an `Authorization` header's value, without its scheme, is a real one. */
function isCredential(head: string, value: string): boolean {
  if (STAND_IN.test(value.slice(0, 200))) return false;
  return looksRandom(value) || (/^authorization.*[a-z] $/i.test(head) && /\d|=$|[a-z][A-Z]|^[a-z]{16}/.test(value));
}

/** Replaces what has the form of a secret. */
export function maskSecrets(text: string, mask: Mask): string {
  const masked = text
    .replace(PRIVATE_KEY, (block) => (/[A-Za-z\d+/]{16}/.test(block) ? mask(block) : block))
    .replace(KEY, (key) =>
      /^sk-|^xai-/.test(key) && !/[A-Za-z\d]{16}/.test(key) && !looksRandom(key) ? key : mask(key),
    )
    .replace(WEBHOOK, (_, host, path) => host + mask(path))
    .replace(URL_USER, (all, slashes, user, password) => {
      if (password)
        return /^\[secret-\d+\]$|^[$%]\{|^\$[A-Z_]+$|^\{|^%s$|^\*+$/.test(password)
          ? all
          : `${slashes}${user}:${mask(password)}@`;
      return user.length >= 20 && looksRandom(user) ? `${slashes}${mask(user)}@` : all;
    })
    .replace(HEADER, (all, head, value) => (isCredential(head, value) ? head + mask(value) : all))
    .replace(CURL_USER, (all, head, password) => (STAND_IN.test(password) ? all : head + mask(password)));
  return maskAssignments(masked, mask);
}

/** The values of the variables that are `named`, and of those whose name and value look secret. */
export function secretsIn(env: NodeJS.ProcessEnv, named: ReadonlySet<string>): string[] {
  return Object.entries(env).flatMap(([name, written = ""]) => {
    const value = written.trim();
    // A short word, such as a local server's dummy key, also occurs in ordinary text.
    if (value.length < 6 || /^(?:[a-z]{1,11}|[A-Z]{1,11}|\d{1,9})$/.test(value)) return [];
    if (named.has(name)) return [value];
    const kind = name.replace(/(?:_\d+|_(?:PROD|DEV|TEST|OLD|NEW|VALUE))$/, "").replace(/_PAT$/, "_TOKEN");
    const isLong =
      value.length >= 16 && /(?:_KEY|TOKEN|SECRET)$/.test(kind) && !HARMLESS_NAME.test(kind) && !PLACE.test(value);
    return !/^GIT_CONFIG_KEY/.test(name) && value.length >= 8 && (isLong || isSecretValue(kind, value, true))
      ? [value]
      : [];
  });
}
