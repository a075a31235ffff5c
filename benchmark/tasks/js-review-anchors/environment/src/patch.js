'use strict';

function applyHunks(lines, hunks) {
  const result = [...lines];
  for (const { at, remove, insert } of hunks.sort((a, b) => b.at - a.at)) result.splice(at - 1, remove, ...insert);
  return result;
}

module.exports = { applyHunks };
