const TEST_DEFINITION =
  /^\s*((async\s+)?def\s+test|(await\s+)?(it|test|t\.test)(\.each)?\s*[("'`]|func\s+Test|(async\s+)?fn\s+\w|(public\s+)?void\s+\w|TEST(_CASE|_F)?\s*\(|test_?\w+\s*\(\)\s*\{)/;
/** What would stop the tests that were there from running, or from counting. */
const DISABLING =
  /skip|xfail|expectedFailure|\.only\b|\.todo\b|\bx(it|test|describe)\b|@(Disabled|Ignore)|#\[ignore|\b_?exit\b|SystemExit|^\s*return\s*;?\s*$|^\s*if\s*\(?(false|0)\b|^\s*\/\*(?!\*|.*\*\/)/i;

/** The text without what formatters change: spacing, the kind of quotes, semicolons and trailing commas. */
function withoutLayout(text: string): string {
  const bare = text
    .replaceAll("'", '"')
    .replaceAll(";", " ")
    .replace(/,(?=\s*[)\]}])/g, " ");
  return bare.match(/\w+|\S/g)?.join(" ") ?? "";
}

export function isReformatted(before: string, after: string): boolean {
  return withoutLayout(before) === withoutLayout(after);
}

/** Whether every line is still there, in order, and the new lines define tests of their own and turn none off. */
export function onlyAddsTests(before: string, after: string): boolean {
  const kept = before.split("\n").map(withoutLayout).filter(Boolean);
  const added: string[] = [];
  let found = 0;
  for (const line of after.split("\n")) {
    if (withoutLayout(line) === kept[found]) found++;
    else added.push(line);
  }
  const definitions = added.filter((line) => TEST_DEFINITION.test(line));
  // A test's name may hold any word, and a second definition of a name replaces the first.
  const isDisabling = (line: string): boolean =>
    TEST_DEFINITION.test(line) ? kept.includes(withoutLayout(line)) : DISABLING.test(line.replace(/(["'`]).*?\1/g, ""));
  return found === kept.length && definitions.length > 0 && !added.some(isDisabling);
}
