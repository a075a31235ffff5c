import { type Mask, maskAssignments, QUOTE } from "./assignments.js";
import { looksRandom, PLACEHOLDER } from "./names.js";

/** In JSON-encoded or coloured text, a word can follow the letter that ends an escape. */
export const AFTER_ESCAPE = String.raw`(?<=\\[nrt]|\\u00[\da-f]{2}|\[[\d;]{0,12}m)`;
const START = String.raw`(?:(?<![A-Za-z\d])|${AFTER_ESCAPE}|(?<=%[\dA-F]{2}))`;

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
  String.raw`(?:(?<![\w-])|(?<=\n-)|${AFTER_ESCAPE})eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
];
const KEY = new RegExp(`${START}(?:${KEY_FORMATS.join("|")})`, "g");
const WEBHOOK =
  /((?:hooks\.slack\.com\\{0,7}\/services|discord(?:app)?\.com\\{0,7}\/api\\{0,7}\/webhooks)\\{0,7}\/)((?:[\w/-]|\\{1,7}\/){20,2000})/g;
/** In a diff, each of its lines may start with a minus. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:(?!-----)[\s\S]){0,20000}-{5,6}END [A-Z\d ]{1,50}-----|(?:(?:\s|\\{1,4}[nr]){1,20}-?(?:[A-Za-z\d+/=]|\\{1,7}\/){16,4000}){1,400})/g;
const URL_USER = /(:\\{0,7}\/\\{0,7}\/)([^\s/\\:@"'<>[\]]{0,200})(?::([^\s/\\"'<>]{1,300}))?@(?=[\w[])/g;
const HEADER = new RegExp(
  String.raw`((?:authorization(?:${QUOTE})?\]?[ \t]{0,4}[:=,][ \t]{0,4}(?:${QUOTE})?(?:(?:basic|bearer|token|apikey|key) )?)|\bbearer )((?:[\w.~+/=-]|\\{1,7}/){8,20000})`,
  "gi",
);
const CURL_USER = /(\bcurl\b[^\n]{0,200}? (?:-u ?|--user[ =])\\?["']?[\w.@-]{1,64}:)([^\s"'\\]{1,200})/g;

/** In a URL's query, these names are credentials, though elsewhere they say little. */
const QUERY =
  /((?:[?&]|&amp;|\\{1,4}u0026)(?:key|code|sig|signature|jwt|appid|x-(?:amz|goog)-signature)=)((?:[\w.~%+/=-]|\\{1,7}\/){16,2000})/gi;
const COOKIES = new RegExp(
  String.raw`(cookie(?:${QUOTE})?[ \t]{0,4}:[ \t]{0,4}(?:${QUOTE})?)((?:[^\n"'\\]|\\{1,7}/){1,4000})`,
  "gi",
);

/** Whether an `Authorization` header's value, without its scheme, is a real one. */
function isCredential(head: string, value: string): boolean {
  if (PLACEHOLDER.test(value.slice(0, 200))) return false;
  return looksRandom(value) || (/^authorization.*[a-z] $/i.test(head) && /\d|=$|[a-z][A-Z]|^[a-z]{16}/.test(value));
}

function maskCookies(cookies: string, mask: Mask): string {
  return cookies.replace(/(?<==)[^\s;,]{16,}/g, (value) =>
    looksRandom(value) && !PLACEHOLDER.test(value) ? mask(value) : value,
  );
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
    .replace(QUERY, (all, head, value) => (looksRandom(value) ? head + mask(value) : all))
    .replace(COOKIES, (_, head, cookies) => head + maskCookies(cookies, mask))
    .replace(CURL_USER, (all, head, password) => (PLACEHOLDER.test(password) ? all : head + mask(password)));
  return maskAssignments(masked, mask);
}
