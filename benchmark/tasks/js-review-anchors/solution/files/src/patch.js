'use strict';

function applyHunks(lines, hunks) {
  const result = [...lines];
  let bound = lines.length + 2;
  for (const { at, remove, insert } of [...hunks].sort((a, b) => b.at - a.at)) {
    if (at < 1 || at >= bound || at + remove > Math.min(bound, lines.length + 1)) throw new RangeError(`bad hunk at ${at}`);
    result.splice(at - 1, remove, ...insert);
    bound = at;
  }
  return result;
}

/** The line's new number, or null if it is removed. */
function follow(line, hunks) {
  let moved = line;
  for (const { at, remove, insert } of hunks) {
    if (line >= at + remove) moved += insert.length - remove;
    else if (line >= at) return null;
  }
  return moved;
}

module.exports = { applyHunks, follow };
