import { posix } from "node:path";
import { parseEnv } from "node:util";
import { isSecretValue, secretsIn } from "../../lib/redaction/names.js";
import { maskSecrets } from "../../lib/redaction/secrets.js";

/** A file's text, with each byte as one character. Null if it is too large or cannot be read. */
export type Content = string | null;

const DEPENDENCY = /(^|\/)(node_modules|site-packages|__pycache__)\//;
/** A translation of the word "password" looks like one. */
const TRANSLATION = /(^|\/)(locales?|i18n|l10n|langs?|translations?|messages)\//;
const TEMPLATE = /(^|[._-])(examples?|samples?|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)/i;
const CODE =
  /\.([cm]?[jt]sx?|py[ci]?|rb|go|rs|java|kt|php|cs|c|h|cpp|swift|sh|md|rst|html|css|vue|svelte|lock|tf|sql|svg)$/i;
/** Source files in which, by convention, one machine's passwords are kept. */
const LOCAL_SETTINGS = /^(local_settings|settings[._]local|config[._]local|local[._]config|wp-config)\.\w+$/i;
const PUBLIC = /\.(pub|crt|cer|csr)$|^(\.git(keep|ignore|attributes)|known_hosts|readme.*)$/i;
const ENV_FILE =
  /^\.env(rc)?([._-].*|~)?$|\.env(\.(local|bak|old|backup|orig|prod|production))?$|^\.(flaskenv|dev\.vars.*)$/i;
const KEY_FILE = /^id_(rsa|dsa|ecdsa|ed25519)|\.(p12|pfx|jks|keystore|ppk|kdbx|tfstate(\.backup)?)$|^master\.key$/i;
const CREDENTIAL_FILE = /^([._]netrc|\.(pgpass|git-credentials|htpasswd|vault-token|vault[_-]pass.*|secrets?))$/i;
const SECRET_FOLDER = /(^|\/)\.(ssh|gnupg|aws|kube|secrets|envs)\//;
/** Such files often hold nothing but settings, so their content decides. */
const MAY_HOLD_SECRETS = [
  /(^|\/)\.(npmrc|yarnrc(\.yml)?|pypirc|my\.cnf|s3cfg|boto|dockercfg|terraformrc|docker\/config\.json|env\.[^/]*)$/,
  /(^|\/)\.git\/(modules\/.+\/)?config$/,
  /(^|[/._-])(secrets?|credentials?|creds|kubeconfig|api[_-]?keys?)(\.[^/]*)?$/i,
  /(client[_-]secret|service[_-]?account)[^/]*\.json$/i,
  /(^|\/)(auth|tokens?|local\.settings)\.json$|(^|\/)\.?token(\.txt)?$|\.(key|tfvars(\.json)?)$/i,
  /(^|\/)(secrets|credentials)\/[^/]+$/,
];
const MAY_HOLD_KEY = /^\.?[^.]*$|\.(pem|key|p8|asc|txt|json|priv|private|bak|old)$/i;
const PRIVATE_KEY = /^(?:|.*"private_key": *")-----BEGIN [A-Z\d ]*PRIVATE KEY[A-Z ]*-----(?:\r?\n|\\n)/m;
const SECRET_NAME = /secret|passw|passphrase|credential|(^|_)(pass|pwd|salt|token|api_?key)(_|$)/i;
/** Names such as TOKEN_URL and PASSWORD_FILE say where or how a secret is used. */
const SETTING_NAME = /_(url|uri|endpoint|file|path|dir|name|type|header|ttl|expir\w*|length|algorithm)$/i;
const DEFAULT_VALUE = /^(true|false|none|null|root|admin|test|guest|secret|password|changeme|example|postgres|mysql)$/i;
const SHORTEST_VALUE = 6;

export const isTemplate = (path: string): boolean => TEMPLATE.test(posix.basename(path));

const isEnvFile = (path: string): boolean => ENV_FILE.test(posix.basename(path)) || /(^|\/)\.envs\//.test(path);

/** Whether a value could only be a generated secret, whatever it is called. */
export function looksGenerated(value: string): boolean {
  return (/\d/.test(value) && isSecretValue("token", value, true)) || maskSecrets(value, () => "") !== value;
}

function envValues(text: string): string[] {
  const variables = parseEnv(text) as Record<string, string>;
  const named = Object.keys(variables).filter((name) => SECRET_NAME.test(name) && !SETTING_NAME.test(name));
  const values = secretsIn(variables, new Set(named));
  // A password that is one plain word is searched for together with its name.
  const weak = named.filter(
    (name) =>
      /^([a-z]{4,11}|[A-Z]{4,11}|\d{4,9})$/.test(variables[name] ?? "") && !DEFAULT_VALUE.test(variables[name] ?? ""),
  );
  return [...values.filter((value) => !value.startsWith("$")), ...weak.map((name) => `${name}=${variables[name]}`)];
}

/** The passwords of `.netrc` and `.pgpass`, and a file that is nothing but one. */
function barePasswords(text: string): string[] {
  const patterns = [/\bpassword[ \t]+([^\s=:]\S*)/g, /^(?:[^:\s]+:){4}(\S+)$/gm, /^\s*([^\s=[{][^\s=]*=*)\s*$/g];
  return patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(([, value]) => value as string));
}

/** The values in a secret file that must go nowhere else. Settings such as a port or a host's name are not among them. */
export function secretValues(path: string, content: Content): string[] {
  if (content === null || content.includes("\0")) return [];
  // A certificate beside a private key is public, and so is the name of the key that git signs with.
  const text = Buffer.from(content, "latin1")
    .toString()
    .replace(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g, "")
    .replace(/^\s*signingkey\s*=.*$/gim, "");
  const values = isEnvFile(path) ? envValues(text) : barePasswords(text);
  maskSecrets(text, (secret) => {
    values.push(secret);
    return "[secret-1]";
  });
  const words = text.replaceAll("\\n", "\n").match(/[\w+-][\w+/-]{15,}/g) ?? [];
  // Git's settings name branches and commits, which can look as random as a token.
  if (!/(^|\/)\.git\//.test(path)) values.push(...words.filter(looksGenerated));
  // Line by line, a value is found however it is indented or quoted. A short word also occurs in ordinary text.
  const lines = values.flatMap((value) => value.split(/\r?\n|\\n/)).map((line) => line.trim());
  const isDistinctive = (line: string): boolean =>
    line.length >= SHORTEST_VALUE && !/^-----|^([a-z]{1,11}|[A-Z]{1,11}|\d{1,9})$|\[secret-1\]/.test(line);
  return [...new Set(lines.filter(isDistinctive))];
}

/** Whether a file is an environment file, a private key or a credential file. Most are judged without being read. */
export function isSecretFile(path: string, read: () => Content): boolean {
  const name = posix.basename(path);
  if (DEPENDENCY.test(path) || isTemplate(path) || PUBLIC.test(name)) return false;
  if (LOCAL_SETTINGS.test(name)) return secretValues(path, read()).length > 0;
  const isCode = CODE.test(name);
  if (isCode && !name.startsWith(".env.") && !/^\.?(secrets?|credentials)\.sh$/.test(name)) return false;
  const isNamed = isEnvFile(path) || KEY_FILE.test(name) || CREDENTIAL_FILE.test(name) || SECRET_FOLDER.test(path);
  if (isNamed && !isCode) return true;
  // A binary .key is a key, unless it is a Keynote archive.
  if (/\.key$/i.test(name) && /^(?!PK).*\0/s.test(read() ?? "")) return true;
  if (MAY_HOLD_SECRETS.some((pattern) => pattern.test(path)))
    return !TRANSLATION.test(path) && secretValues(path, read()).length > 0;
  return MAY_HOLD_KEY.test(name) && !/(^|\/)\.git\//.test(path) && PRIVATE_KEY.test(read() ?? "");
}

/** Whether a path's name alone makes it worth reading from git's history. */
export function hasSecretName(path: string): boolean {
  const withKey = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----\n";
  return isSecretFile(path, () => (/\.(pem|p8)$/i.test(path) ? withKey : "password a1b2c3d4e5f6g7h8"));
}
