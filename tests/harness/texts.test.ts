import { expect, it } from "vitest";
import { claimsSuccess } from "../../harness/loop/claim.js";
import { clip } from "../../lib/text/clip.js";
import { maskClockNoise } from "../../lib/text/clock-noise.js";

it.each([
  "",
  "Done.",
  "The parser could not read tabs, so I fixed its pattern.",
  "Fixed: sum() failed to count the last item.",
  "Users can't log in twice any more.",
  "I couldn't find it at first. All 12 tests now pass.",
])("%j claims success", (message) => expect(claimsSuccess(message)).toBe(true));

it.each([
  "I could not make the tests pass.",
  "Sorry, I’m unable to fix this.",
  "I wasn't able to find the cause.",
  "Unable to reproduce the bug.",
  "I tried twice but couldn't fix it.",
  "The first test now passes.\n- Two still fail.",
  "Not all tests pass.",
  "The tests do not pass.",
])("%j admits failure", (message) => expect(claimsSuccess(message)).toBe(false));

it.each([
  ["3 passed in 0.12s", "3 passed in 1.50s"],
  ["✔ adds (0.51ms)\n# duration_ms 48.1", "✔ adds (12.3ms)\n# duration_ms 101"],
  ["real\t0m0.003s", "real\t1m2.100s"],
  ["2024-01-02T03:04:05.678Z start", "2025-11-12T13:14:15Z start"],
  ["-rw- 5 Jan  2 03:04 a", "-rw- 5 Dec 12 13:14 a"],
])("%j and %j differ only in clock noise", (a, b) => expect(maskClockNoise(a)).toBe(maskClockNoise(b)));

it.each(["3 passed, 2 failed", "logs/10s/a", "wait_5s", "30s.txt", "a.js:12:34", "5 steps"])(
  "%j holds no clock noise",
  (text) => expect(maskClockNoise(text)).toBe(text),
);

it("clipping leaves no half of a surrogate pair", () => {
  expect(clip("😀".repeat(10), 6)).toBe("😀\uFFFD\n[... 14 characters cut ...]\n\uFFFD😀");
});
