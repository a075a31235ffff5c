import fc from "fast-check";
import { expect, test } from "vitest";
import { applied, mutantsOf } from "../../../../harness/models/builtin/mutations/mutants.js";
import { outline } from "../../../../harness/models/builtin/outline.js";
import { editCall } from "../../../../harness/models/builtin/toolbox.js";
import { replaceOnce } from "../../../../harness/tools/replace-once.js";

function variants(path: string, text: string, prose = ""): string[] {
  return mutantsOf(outline(path, text), prose).map((mutant) => applied(text, mutant));
}

test.for([
  ["if (a < b) go();", "if (a <= b) go();"],
  ["return a && b;", "return a || b;"],
  ["return a || 5;", "return a ?? 5;"],
  ["if (list.includes(a)) go();", "if (!list.includes(a)) go();"],
  ["if (a > 0 && b.ok(1)) go();", "if (b.ok(1)) go();"],
  ["return list[list.length];", "return list[list.length - 1];"],
  ["return list.slice(0, b - 1);", "return list.slice(0, b);"],
  ["return a * b;", "return (a - 1) * b;"],
  ["return a + b / 2;", "return (a + b) / 2;"],
  ["return a.x - b.x;", "return b.x - a.x;"],
  ["return go(a[0], b.c(1, 2));", "return go(b.c(1, 2), a[0]);"],
  ["return a ? 'x' : 'y';", "return a ? 'y' : 'x';"],
  ["return Math.floor(a);", "return Math.ceil(a);"],
  ["return list.sort();", "return list.sort((a, b) => a - b);"],
  ["return a * a;", "return a * b;"],
  ["let sum = 0;\n  sum = a;", "let sum = 0;\n  sum += a;"],
  ["go(a);", "return go(a);"],
])("JavaScript: %j can become %j", ([wrong, right]) => {
  const program = (body = "") => `function f(a, b, list) {\n  ${body}\n}\n`;
  expect(variants("f.js", program(wrong))).toContain(program(right));
});

test.for([
  ["return a / b", "return a // b"],
  ["return a in b", "return a not in b"],
  ["return a is not None", "return a is None"],
  ["return range(1, a)", "return range(1, a + 1)"],
  ["return f(a, b)", "return f(a - 1, b)"],
  ["return a[:b]", "return a[:b - 1]"],
  ["return a if b else 0", "return 0 if b else a"],
  ["return any(a)", "return all(a)"],
  ["return sorted(a)", "return sorted(a, reverse=True)"],
  ["return a, b", "return b, a"],
  ["c = a - 1\n    return a", "c = a - 1\n    return c"],
  ["for c in a:\n        b += c\n        return b", "for c in a:\n        b += c\n    return b"],
])("Python: %j can become %j", ([wrong, right]) => {
  const program = (body = "") => `def f(a, b):\n    ${body}\n`;
  expect(variants("f.py", program(wrong))).toContain(program(right));
});

test("a constant can become a number that the instruction gives", () => {
  expect(variants("f.py", "LIMIT = 40\n", "The limit is 75.")).toContain("LIMIT = 75\n");
});

test.for([
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is JavaScript source
  ["f.js", "// a < 1\n/* b + 2\n&& c */\n'a \\' < 1';\n`x ${`1 + 2`} > 3`;\n/a+[/]1*/g;\n"],
  ["f.py", `# a < 1\n"""b + 2\nand 'c' """\nr'1 - 2'\n`],
])("%s: comments and literals are left alone", ([path = "", text = ""]) => {
  expect(variants(path, text)).toEqual([]);
});

test("in any text, each mutant's edit applies and its undo restores every byte", () => {
  const pieces = [
    "a",
    "b",
    "1",
    " - ",
    " < ",
    " = ",
    "(",
    ")",
    "[",
    "]",
    ", ",
    ".",
    "'",
    "`",
    " ? ",
    ":",
    "return ",
    "if ",
    " or ",
    "\n",
    "\n  ",
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" }).map((parts) => parts.join(""));
  const edit = (from: string, to: string): string => {
    const input = editCall(new Set(["edit_file"]), "f", from, to, true)?.input;
    const result = replaceOnce(from, String(input?.old_text), String(input?.new_text));
    return "text" in result ? result.text : result.problem;
  };
  const restores = fc.property(
    texts,
    fc.constantFrom("f.js", "f.py"),
    fc.constantFrom("\n", "\r\n"),
    (body, path, ending) => {
      const text = `${body}\n`.replaceAll("\n", ending);
      for (const changed of variants(path, text))
        expect([edit(text, changed), edit(changed, text)]).toEqual([changed, text]);
    },
  );
  fc.assert(restores, { seed: 1, numRuns: 500 });
});
