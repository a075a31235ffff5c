export const SECRET_WORD = "(?:key(?:_base)?|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth|cookie)";
const SECRET_NAME = new RegExp(`${SECRET_WORD}$`, "i");
const MENTIONS_SECRET = new RegExp(SECRET_WORD, "i");
const PASSWORD_NAME = /(?:pass(?:word|wd|phrase)|[_.-]pass|[_-]pwd)$/i;
/** A bare `key` or `token` is far more often a lookup key or a lexer's token. */
const CREDENTIAL_NAME =
  /(?:secret|credentials?|(?:api|access|secret|private|auth|signing|encryption|account|master|license|subscription|refresh|session|bot)[_.-]?(?:key|token)(?:_base)?)$/i;
const HARMLESS_NAME =
  /(?:public|pub|cache|primary|foreign|sort|partition|idempotency|gpg|page|mon|hot|tur|object|group)[_-]?(?:key|token)$|(?:by|com)pass$|^(?:old)?pwd$/i;
/** After a secret's name, these say which one it is, as in API_KEY_PROD. */
const VARIANT_SUFFIX =
  /^(?:v?\d+|s|prod|production|dev|development|stag(?:e|ing)|test|qa|uat|live|local|ci|old|new|backup|value)$/i;
/** These make it the name of something about a secret, as in API_KEY_FILE. */
const METADATA_SUFFIX =
  /^(?:ids?|names?|files?|path|dir|url|uri|endpoint|host|env|var|header|field|param|prefix|suffix|type|format|length|size|count|limit|hash(?:ers?)?|digest|sha\d*|md5|fingerprint|checksum|algorithm|version|arn|ref|pattern|regex|chars|expiry|expires|at|ttl|timeout|sock|user|username)$/i;
const NUMBER_OR_PLURAL = /(?<=[a-z]{3})\d+$|(?<=key|token)s$/i;
const LAST_WORD = /[_-]+[A-Za-z\d]+$|(?<=[a-z])[A-Z][a-z]*\d*$/;
const MAX_SUFFIX_WORDS = 4;

export const PLACEHOLDER =
  /\[secret-\d|^[$%<{*]+[A-Za-z_{(*]|\$[{(]|\{\w*\}$|^(.)\1*$|^(?:your|my)[_ -]|\.\.\.|…|^(?:null|none|true|false|undefined|string|str|required|optional|pass(?:word|wd)?|secret|redacted)$/i;
const PATH_OR_URL = /^(?:~|\.{1,2})?\/[\w.-]+(?:\/[a-z.][\w.-]*)*\/?$|^[a-z]+:\/\/|^[A-Z]:\\/;
/** Matches a character escaped as UTF-16 or UTF-8. Other escaped bytes are not text, and may be a key. */
const ESCAPED_CHARACTER = /\\u[\da-f]{4}|\\x[c-f][\da-f](?:\\+x[89ab][\da-f]){1,3}/gi;

/** Mixes letters and digits as no word or name does, or changes case as often. Escaped characters do not count. */
export function looksRandom(value: string): boolean {
  const start = value.slice(0, 200).replace(ESCAPED_CHARACTER, " ");
  const count = (pattern: RegExp): number => start.match(pattern)?.length ?? 0;
  return (
    count(/[A-Za-z]\d|\d[A-Za-z]/g) >= 3 || /[A-Za-z]\d{5}/.test(start) || count(/[a-z][A-Z]/g) * 5 >= start.length
  );
}

function isSecretOf(name: string, value: string, isLiteral: boolean): boolean {
  if (value.length < 4) return false;
  const start = value.slice(0, 200);
  if (PLACEHOLDER.test(start) || PATH_OR_URL.test(start) || (!isLiteral && /[([{]$|^[=:-]/.test(value))) return false;
  if (PASSWORD_NAME.test(name)) {
    // After a prompt such as "Password: ", what lies between two quotes is code.
    if (/\s|^[),;]/.test(value)) return isLiteral && /^[\p{L}\d][\p{L}\d !@#$%^&*'-]*$/u.test(value);
    return isLiteral || (/[\d!@#%^*]/.test(value) && !/^\w+\.[a-z_]|^(?:new_?|raw_?)?pass(?:word)?\d$/.test(start));
  }
  if (/\s/.test(value)) return false;
  if (!isCredentialName(name))
    return value.length >= 16 && looksRandom(value) && !(/key$/i.test(name) && /^[\da-f-]+$|[:./]/.test(value));
  if (value.length < 8 || /^[\d.]+$/.test(value)) return false;
  if (/^(?=.*\d)(?=.*[a-z][A-Z])[A-Za-z\d+/=]{24,}$/.test(start)) return true;
  return looksRandom(value) || (isLiteral && (/\d/.test(value) || !isIdentifier(start)));
}

function isIdentifier(text: string): boolean {
  return /^[A-Za-z_][\w./:-]*$/.test(text);
}

function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAME.test(name) || /[A-Z\d]_(?:KEY|TOKEN|AUTH)$/.test(name);
}

/** The name up to its secret word, and whether the words after that are all known to say only which secret it is. */
function stemOf(name: string): { stem: string; isCertain: boolean } | null {
  let stem = name.replace(/_PAT(?=_|$)/, "_TOKEN");
  if (!MENTIONS_SECRET.test(stem)) return null;
  let isCertain = true;
  for (let words = 0; !SECRET_NAME.test(stem); words++) {
    const last = (NUMBER_OR_PLURAL.exec(stem) ?? LAST_WORD.exec(stem))?.[0];
    const word = last?.replace(/^[_-]+/, "") ?? "";
    if (!last || words === MAX_SUFFIX_WORDS || METADATA_SUFFIX.test(word)) return null;
    isCertain &&= VARIANT_SUFFIX.test(word);
    stem = stem.slice(0, -last.length);
  }
  return HARMLESS_NAME.test(stem) ? null : { stem, isCertain };
}

/** Whether a value that is given to `name` is likely a secret. An unquoted one may be code instead. */
export function isSecretValue(name: string, value: string, isLiteral: boolean): boolean {
  const named = stemOf(name.slice(-100));
  if (!named) return false;
  return named.isCertain ? isSecretOf(named.stem, value, isLiteral) : isRandomSecret(named.stem, value);
}

/** A stricter test, for a value that is only near the name. Both the name and the value must look secret. */
export function isRandomSecret(name: string, value: string): boolean {
  const stem = stemOf(name.slice(-100))?.stem;
  if (stem === undefined || !(isCredentialName(stem) || PASSWORD_NAME.test(stem))) return false;
  return value.length >= 8 && /\d/.test(value) && looksRandom(value) && isSecretOf(stem, value, false);
}

/**
 * Whether a secret is distinctive enough to search for. A short word, such as a dummy key, also occurs in ordinary
 * text.
 */
export function isSearchable(value: string): boolean {
  return value.length >= 6 && !/^(?:[a-z]{1,11}|[A-Z]{1,11}|\d{1,9})$/.test(value);
}

/** The values of the variables that are `named`, and of those whose name and value look secret. */
export function secretsIn(env: NodeJS.ProcessEnv, named: ReadonlySet<string>): string[] {
  return Object.entries(env).flatMap(([name, written = ""]) => {
    const value = written.trim();
    if (!isSearchable(value)) return [];
    if (named.has(name)) return [value];
    const kind = stemOf(name);
    const isLong =
      value.length >= 16 && kind?.isCertain && /(?:_KEY|TOKEN|SECRET)$/.test(kind.stem) && !PATH_OR_URL.test(value);
    return !/^GIT_CONFIG_KEY/.test(name) && value.length >= 8 && (isLong || isSecretValue(name, value, true))
      ? [value]
      : [];
  });
}
