import { homedir } from "node:os";
import fc from "fast-check";
import { afterEach, expect, it, vi } from "vitest";
import { typedWords } from "../../experiments/command-line.js";
import { createRedactor } from "../../experiments/results/redact.js";

const SEEDED = { seed: 8, numRuns: 200 };
const BODY = "q7Zr2Lm9Xc4Vb8Nw1Kd6Hs3Jf5Tg0YpAeUiOo";
/** Put together here, so that no scanner takes this file for a leak. */
const KEYS = [
  ...["sk-", "sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_", "glpat-", "hf_", "sk_live_", "xoxb-12-", "npm_"].map(
    (prefix) => prefix + BODY,
  ),
  `AIza${BODY.slice(0, 35)}`,
  `AKIA${BODY.slice(0, 16).toUpperCase()}`,
  `eyJ${BODY}.eyJ${BODY}.${BODY}`,
];
const pem = (edge: string) => `-----${edge} RSA PRIVATE KEY-----`;
const redact = (text: string) => createRedactor().text(text);

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

it.each([
  ...KEYS.map((key) => ["use @ here", key]),
  ["@", `${pem("BEGIN")}\n${BODY}\n${BODY}\n${pem("END")}`],
  ["@ [cut]", `${pem("BEGIN")}\n${BODY}\n${BODY}`],
  ['curl -H "Authorization: Bearer @" x', "abcd1234efgh"],
  ["Authorization: Basic @", "dXNlcjpwYXNz"],
  ['{"x-api-key": "@"}', BODY],
  ["curl -s -u admin:@ x", "hunter2"],
  ["postgres://app:@§db/main", "p@ss:word"],
  ["export ACME_KEY=@ && run", BODY],
  ["export ACME_KEY=@", BODY.repeat(20)],
  ["MY_SERVICE_KEY=@", "0123456789abcdef0123456789abcdef"],
  ["AWS_SECRET_ACCESS_KEY = @", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzzKEY"],
  ["x\nDB_PASSWORD=@\ny", "letmein"],
  ["PGPASSWORD=@ psql", "letmein"],
  ['{"password": "@"}', "hunter2"],
  ['{"password": "@"}', "correct horse battery"],
  ["password: @", "hunter2!"],
  ["client_secret='@'", "s3cr3t-value"],
  ['key = "@"', String.raw`\x8f\x1a\xc3\x07\x5e\xb2\x9d\x41\xf0\x6c\x2b\xd8`],
  ["login --password @ now", "hunter2"],
  ["GET /v1?access_token=@&page=2", BODY],
  ...[
    "API_KEY_PROD=@",
    "API_KEY2=@",
    "STRIPE_SECRET_KEY_EU_WEST=@",
    "GITHUB_PAT=@",
    'const apiKeyProd = "@";',
    'api_key: str = "@"',
    'api_key: Optional[str] = Field(default="@")',
    'token: str | None = "@"',
    'api_key = SecretStr("@")',
    'SECRET_KEY = b"@"',
    'api_key = """@"""',
    'api_key = (\n    "@"\n)',
    "private readonly apiKey?: string = `@`;",
    `const API_KEY: &'static str = "@";`,
    'let api_key = String::from("@");',
    'var apiKey string = "@"',
    'char api_key[] = "@";',
    '#define API_KEY "@"',
    "api_key <- '@'",
    "API_KEY ?= @",
    "FROM node\nENV API_KEY @\nRUN x",
    "aws configure set aws_secret_access_key @",
    "machine example.com login ada password @",
    'os.getenv("API_KEY", "@")',
    'process.env.API_KEY ?? "@"',
    `\${API_KEY:-@}`,
    "api_key: >-\n  @",
    "api_keys:\n  - @",
    "- name: API_KEY\n  value: @",
    '{"name": "API_KEY", "value": "@"}',
    '<add key="ApiKey" value="@"/>',
    "<apiKey>@</apiKey>",
    "service.api.key=@",
    '["run", "--api-key", "@"]',
    "run --api-key-prod @",
    "run -apikey @",
    "Ocp-Apim-Subscription-Key: @",
    "Cookie: theme=dark; sid=@; lang=en",
    "https://example.com/v1?key=@&alt=json",
    "https://example.com/a?sv=2026&sig=@",
    "next=%2Fv1%3Fapi_key%3D@",
  ].map((form) => [form, "9f86d081884c7d659a2feaa0c55ad015"]),
  ["DB_PASSWORD_PROD=@", "letmein"],
  ["ENV DB_PASSWORD @", "letmein"],
  ['password: str = "@"', "hunter2"],
  ...["AWS_SECRET_ACCESS_KEY=@ aws", "Authorization: Bearer @", '{"api_key": "@"}', "/v1?key=@"].map((form) => [
    form,
    String.raw`wJal\/rXUtnFEMI\/K7MDENG9bPxRfi3CY`,
  ]),
  [String.raw`https:\/\/hooks.slack.com\/services\/@`, String.raw`T000\/B000\/${BODY}`],
])("removes the secret from %j, also when it is JSON-encoded", (form, secret) => {
  const filled = (value: string) => form.replace("@", () => value).replace("§", "@");
  let [text, expected] = [filled(secret), filled("[secret-1]")];
  for (let depth = 0; depth < 3; depth++) {
    expect(redact(text)).toBe(expected);
    [text, expected] = [JSON.stringify(text), JSON.stringify(expected)];
  }
});

it.each([
  String.raw`{"key": "\u65e5\u672c\u8a9e", "token": "\xe6\x97\xa5\xe6\x9c\xac"}`,
  "cd /app && pytest /tests/test_x.py > /tmp/out; ls /home/agent /usr/lib",
  "https://example.com/home/about and git@host:a/b and ssh://git@host:22/a",
  "3f786850e387550fdab836ed7e6dc881de23001b 550e8400-e29b-41d4-a716-446655440000 call_q7Zr2Lm9Xc4Vb8Nw1Kd6",
  "task-management-with-a-very-long-name sk-learn-pipeline-for-tabular-data",
  "max_tokens=4096, key=lambda x: x[0], token = lexer.next_token(), password = getpass()",
  "api_key = os.environ['OPENAI_API_KEY']; API_KEY=$OTHER_KEY; API_KEY=your_key_here; password=self.password",
  '{"cache_key": "a1b2c3d4e5f6a7b8c9d0", "key": "a1b2c3d4e5f6a7b8", "password": null, "passed": true}',
  "Authorization: Bearer $TOKEN; --api-key-env MY_KEY; the --password flag; def f(password: str)",
  "Invalid password: expected 8 characters",
  "API_KEY_FILE=key2024a1.txt SECRET_KEY_ID=a1b2c3d4e5 TOKEN_URL=https://a.b/c PASSWORD_MIN_LENGTH=12",
  'PASSWORD_RESET_SUBJECT = "Reset"; tokenizer = "cl100k_base2a"; key_prefix: str = "a1b2c3d4e5"',
  'def f(api_key: str, model: str = "gpt-4o-2024-08-06", password: str = None, token: str = ""): pass',
  'ENV API_KEY $API_KEY\nARG TOKEN\nRUN make; fields = ("password", "last_login"); the secret is out',
  "- name: API_KEY\n  valueFrom: x; /search?key=title&code=404; Cookie: theme=dark",
])("leaves %j alone", (text) => {
  expect(redact(text)).toBe(text);
});

it("makes local paths relative, and keeps other people's homes apart", () => {
  vi.stubEnv("HOME", "/home/ada");
  vi.stubEnv("TMPDIR", "/scratch/ada");
  vi.spyOn(process, "cwd").mockReturnValue("/home/ada/my lab");
  const redactor = createRedactor({ store: "/srv/store" });
  const paths = {
    "/home/ada/my lab/tasks": "./tasks",
    "file:///home/ada/x.": "file://~/x.",
    "/srv/store/runs /srv/stores": "./.harness-lab/runs /srv/stores",
    "/scratch/ada/a": "$TMPDIR/a",
    "/home/adam/x": "~user1/x",
    "/Users/bo.b/x": "~user2/x",
    "C:\\Users\\Cy Young\\Desktop": "~user3\\Desktop",
    '"at\\nC:\\\\Users\\\\adam\\\\x \\/home\\/ada\\/y"': '"at\\n~user1\\\\x ~\\/y"',
  };
  expect(Object.keys(paths).map(redactor.text)).toEqual(Object.values(paths));
  expect(redactor.removed()).toEqual({ secrets: 0, paths: 9 });
});

it("leaves /app alone when that is the working directory too", () => {
  vi.spyOn(process, "cwd").mockReturnValue("/app");
  expect(redact("cat /app/a.py")).toBe("cat /app/a.py");
});

it("removes the values of secret-looking variables and of those named as keys, but not dummy keys", () => {
  const values = { ACME_TOKEN: 'odd"value/9x7y5z', FIRST: "plain-one", SECOND: "plain-two", OPENAI_API_KEY: "ollama" };
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
  const { text } = createRedactor({ apiKeyEnv: "FIRST", profiles: { lab: { apiKeyEnv: "SECOND" } } });
  expect(text(JSON.stringify(Object.values(values)))).toBe('["[secret-1]","[secret-2]","[secret-3]","ollama"]');
});

it("removes a known value however it is written, also one from the query of an endpoint", () => {
  vi.stubEnv("ACME_TOKEN_EU", "ab1/cd2+ef3/gh4");
  const { text } = createRedactor({ baseUrl: "https://example.com/v1?k=plain-words&api-version=2026-01-01" });
  for (const written of [String.raw`ab1\/cd2+ef3\/gh4`, "ab1%2fcd2%2bef3%2fgh4", "plain-words"]) {
    expect(text(`got ${written} for 2026-01-01`)).toMatch(/^got \[secret-\d\] for 2026-01-01$/);
  }
  for (const user of ["a", "ab", "abc"]) {
    expect(text(btoa(`${user}:ab1/cd2+ef3/gh4`))).toMatch(/^\w{3,6}\[secret-\d\][\w=]{0,3}$/);
  }
});

it("removes a secret that stands alone, once it has been seen with its name", () => {
  const redactor = createRedactor();
  expect(redactor.deep([BODY, `API_KEY=${BODY}`])).toEqual(["[secret-1]", "API_KEY=[secret-1]"]);
  expect(redactor.removed().secrets).toBe(2);
});

it("records a command without the keys in its addresses", () => {
  const words = typedWords([
    "--base-url",
    `https://example.com/v1?k=${BODY}`,
    `--base-url=https://a:${BODY}@example.com`,
  ]);
  expect(words.join(" ")).toBe("--base-url https://example.com/v1 --base-url=https://example.com");
});

it("goes through nested data without changing it, and keeps labels distinct", () => {
  const names = ["./a", `${process.cwd()}/a`, ...KEYS, `${homedir()}/a`];
  const value = {
    rows: names.map((harness) => ({ harness })),
    map: new Map([[KEYS[0], { password: "hunter2", n: 1 }]]),
  };
  const before = structuredClone(value);
  const { rows, map } = createRedactor().deep(value);
  expect(new Set(rows.map(({ harness }) => harness)).size).toBe(names.length);
  expect([...map]).toEqual([["[secret-1]", { password: "[secret-14]", n: 1 }]]);
  expect(value).toEqual(before);
});

const pieces = fc.constantFrom(
  ...KEYS,
  BODY,
  ..." \n\"'\\=:/@-.",
  "password",
  "API_KEY",
  "Bearer ",
  "://",
  "/home/",
  "bob",
  "C:\\Users\\",
  "hunter2",
  process.cwd(),
  pem("BEGIN"),
  pem("END"),
);
const jumble = fc
  .array(fc.oneof({ weight: 9, arbitrary: pieces }, fc.string()), { maxLength: 20, size: "max" })
  .map((parts) => parts.join(""));

it("changes nothing the second time", () => {
  const [first, second] = [createRedactor(), createRedactor()];
  fc.assert(
    fc.property(jumble, (text) => second.text(first.text(text)) === first.text(text)),
    SEEDED,
  );
});

it("finds a key whatever surrounds it, and leaves JSON valid", () => {
  const { text } = createRedactor();
  fc.assert(
    fc.property(jumble, fc.constantFrom(...KEYS), jumble, (before, key, after) => {
      expect(JSON.parse(text(JSON.stringify({ said: `${before}\n${key} ${after}` }))).said).not.toContain(`\n${key} `);
    }),
    SEEDED,
  );
});

it("gets through long runs of near misses", () => {
  for (const unit of [
    "a",
    "eyJ-",
    "sk-",
    "://a:",
    "\\",
    " ",
    "/home/",
    'key="',
    "key: ",
    "cookie: a=",
    "key\\/",
    pem("BEGIN"),
  ]) {
    expect(redact(`${unit.repeat(100_000 / unit.length)}\n${KEYS[0]}`)).not.toContain(KEYS[0]);
  }
});
