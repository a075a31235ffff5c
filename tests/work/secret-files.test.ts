import { generateKeyPairSync } from "node:crypto";
import { expect, it } from "vitest";
import { isSecretFile, secretValues } from "../../work/protection/secret-files.js";

const KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();

it.each([
  [".env", "A=1"],
  ["api/.env.production.local", "A=1"],
  ["prod.env", "A=1"],
  [".envrc", "export A=1"],
  [".dev.vars", "A=1"],
  ["keys/id_ed25519", ""],
  ["deploy", KEY],
  ["tls/server.pem", KEY],
  ["tls/server.key", "\x30\x82\0\x01"],
  ["config/master.key", "abc"],
  ["project-1234.json", JSON.stringify({ private_key: KEY }, null, 2)],
  [".aws/credentials", "[default]"],
  [".netrc", "machine a login b password c"],
  [".npmrc", "//packages.example/:_authToken=a1b2c3d4e5f6a7b8c9d0"],
  ["config/secrets.yml", "password: hunter2!"],
  ["site/local_settings.py", 'DEBUG = True\nSECRET_KEY = "k3J9-x7Qm2-Zp4Lw8-v1Tn"\n'],
  ["wp-config.php", "<?php\ndefine( 'DB_PASSWORD', 'k3J9x7Qm2Zp4Lw8v1Tn' );\n"],
  ["secrets/db.txt", "hunter2-x\n"],
  ["terraform.tfvars", 'db_password = "hunter2!"'],
  ["lib/.git/config", '[remote "origin"]\nurl = https://ann:hunter2x@example.com/a.git'],
])("%s is secret", (path, content) => {
  expect(isSecretFile(path, () => content)).toBe(true);
});

it.each([
  [".env.example", "API_KEY=a1b2c3d4e5f6a7b8c9d0"],
  ["sample.env", "A=1"],
  [".env.local.template", "A=1"],
  ["src/secrets.ts", 'const password = "hunter2!"'],
  ["site/local_settings.py", 'import os\nDEBUG = True\nSECRET_KEY = os.environ["SECRET_KEY"]\n'],
  ["src/env.d.ts", "A=1"],
  ["id_rsa.pub", "ssh-rsa a1b2c3d4e5f6a7b8c9d0"],
  ["tls/cert.pem", "-----BEGIN CERTIFICATE-----\na1b2c3d4e5f6a7b8c9d0\n-----END CERTIFICATE-----\n"],
  [".npmrc", "save-exact=true\nengine-strict=true\n"],
  ["locales/de/auth.json", '{ "password": "Passwort" }'],
  [".github/workflows/secret-scan.yml", "uses: a/b@8f4b7f84864484a7bf31766abe9204da3cbe65b3"],
  ["node_modules/a/test.pem", KEY],
  ["lib/.git/config", "[user]\nsigningkey = 3AA5C34371567BD2\n"],
])("%s is not", (path, content) => {
  expect(isSecretFile(path, () => content)).toBe(false);
});

it("an environment file's secret values leave out its settings", () => {
  const settings = "PORT=3000\nAPP_URL=http://localhost:3000\nMODEL=gpt-4o-mini-2024-07-18\nDB_PASSWORD=postgres\n";
  const secrets = "export MAIL_PASS='two words 1'\nDB=postgres://a:pw-4711@db/x\nODD=a1b2c3d4e5f6a7b8\nSECRET=walrus\n";
  expect(secretValues(".env", settings + secrets).sort()).toEqual([
    "SECRET=walrus",
    "a1b2c3d4e5f6a7b8",
    "pw-4711",
    "two words 1",
  ]);
});
