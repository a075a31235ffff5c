// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are JavaScript source.
import { expect, test } from "vitest";
import { callsInScript } from "../../../analysis/patterns/script-calls.js";

const commandsIn = (source: string): unknown[] => callsInScript(source).map(({ argument }) => Object(argument).cmd);

test.each<[string, unknown[]]>([
  [`// @exec: {"yield_time_ms": 1}\ntext(await tools.exec_command({ cmd: "echo \\"a\\"\\n" }))`, ['echo "a"\n']],
  ["await tools.exec_command({ 'cmd': 'it\\'s \\x41', workdir: '/app', })", ["it's A"]],
  ["const dir = 'src'; await tools.exec_command({ cmd: `ls ${dir}\n` + 'pwd' })", ["ls src\npwd"]],
  ["await tools.exec_command({ cmd: String.raw`grep '\\d\\n' a` })", ["grep '\\d\\n' a"]],
  ["let cmd = ['a', 'b'].join(' && '); cmd += '; c'; await tools['exec_command']({ cmd })", ["a && b; c"]],
  ["await Promise.all([tools.exec_command({ cmd: 'a' }), tools.exec_command({ cmd: 'b' })])", ["a", "b"]],
  ["await Promise.allSettled(['a', 'b'].map((cmd) => tools.exec_command({ cmd })))", ["a", "b"]],
  ["for (const [, cmd] of [[1, 'a'], [2, 'b']]) text(await tools.exec_command({ cmd }))", ["a", "b"]],
  ["await run('a'); await run('b'); async function run(cmd) { return tools.exec_command({ cmd }) }", ["a", "b"]],
  ["const { exec_command: sh } = tools; const base = { cmd: 'a' }; await sh({ ...base, tty: true })", ["a"]],
  ["await tools.exec_command({ cmd: 'a' }).then(() => tools.exec_command({ cmd: 'b' }))", ["a", "b"]],
  ["await tools.exec_command({ cmd: `pytest ${load('file')}` })", ["pytest $UNKNOWN"]],
  ["for (const cmd of load('all')) await tools.exec_command({ cmd })", [undefined]],
  ["/* tools.exec_command({cmd:'a'}) */ text(`tools.exec_command({cmd:'b'})`.replace(/['`]/, ''))", []],
  ["const unused = () => tools.exec_command({ cmd: 'a' })", []],
  ["await tools.exec_command({ cmd: 'a'", []],
])("reads %s", (source, commands) => {
  expect(commandsIn(source)).toEqual(commands);
});

test("never runs the script", () => {
  const source = "globalThis.wasRun = true; while (true) await tools.exec_command({ cmd: 'a' })";
  expect(commandsIn(source)).toEqual(["a"]);
  expect(globalThis).not.toHaveProperty("wasRun");
});

test.each([
  ["recursion", "const f = () => f(); f();"],
  ["deep nesting", `${"[".repeat(100_000)}${"]".repeat(100_000)};`],
  ["a doubled string", `let a = 'xx'; ${"a = a + a;".repeat(60)}`],
  ["a doubled list", `let a = [1]; ${"a = [...a, ...a];".repeat(60)}`],
  ["nested loops", `const a = [1, 2, 3, 4]; ${"for (const b of a)".repeat(40)} text(b);`],
])("gives up on %s", (_, source) => {
  expect(callsInScript(`${source} await tools.exec_command({ cmd: 'a' })`)).toEqual([]);
});
