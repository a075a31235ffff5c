import fc from "fast-check";
import { expect, test } from "vitest";
import { shellEffects } from "../../../analysis/patterns/shell-effects.js";

function told(script: string): string {
  const effects = shellEffects(script).map((effect) => {
    if (effect.kind === "run") return `${effect.tests ? "test" : "run"}${effect.hidesExit ? " (exit hidden)" : ""}`;
    return "path" in effect ? `${effect.kind === "edit" ? effect.how : effect.kind} ${effect.path}` : effect.kind;
  });
  return effects.join(", ");
}

test.each([
  ["nl -ba src/a.py | sed -n '1,20p'", "read src/a.py"],
  ["cd src && head -n 20 a.py", "read src/a.py"],
  ["sed -i.bak -e 's/a/b/' a.py b.py", "change a.py, change b.py"],
  ["cat <<'EOF' > a.py\npytest; git log --all\nrm x\nEOF\npython a.py", "write a.py, run"],
  ["echo 'a > b; pytest' 2>/dev/null # && pytest", ""],
  ["echo x | tee -a a.py", "append a.py"],
  ["python - <<EOF\ns = open('a.py').read()\nopen('a.py', 'w').write(s)\nEOF", "change a.py"],
  ["git apply <<EOF\n--- a/a.py\n+++ b/a.py\n@@\n-x\n+y\nEOF", "change a.py"],
  ["git checkout -- a.py", "restore a.py"],
  ["cd /app && A=1 timeout 60 python -m pytest -x 2>&1", "test"],
  ["pytest | tail -5", "test (exit hidden)"],
  ["(npm test) || true", "test (exit hidden)"],
  ["./tests/runtests.py forms && echo done", "test"],
  ["bash -lc 'cargo test'", "test"],
  ["node test/a.test.js", "test"],
  ["grep -rn pytest tests && pip install pytest", "install"],
  ["python -m py_compile a.py", ""],
  ["git status && git diff HEAD && git log --oneline -5 && git blame a.py && git show HEAD:a.py", ""],
  ["git --no-pager log --all --oneline", "history"],
  ["git log --oneline | grep -i fix", "history"],
  ["git -C repo show 3f2a9c1", "history"],
])("%j is understood as %j", (script, expected) => {
  expect(told(script)).toBe(expected);
});

test("text that is not valid shell is read to its end", () => {
  const pieces = fc.constantFrom(..."' \" \\ << EOF > | & ( ) $( sed -i git mv # a".split(" "), " ", "\n");
  const scripts = fc.array(pieces, { maxLength: 30 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(scripts, (script) => Array.isArray(shellEffects(script))),
    { seed: 1, numRuns: 300 },
  );
});
