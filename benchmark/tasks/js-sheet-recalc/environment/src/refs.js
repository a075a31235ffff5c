'use strict';

/** Columns are A to Z and rows count from 1. References ignore case. */
function normalize(ref) {
  if (!/^[a-z][1-9]\d*$/i.test(ref)) throw new Error(`bad reference: ${ref}`);
  return ref.toUpperCase();
}

function expandRange(from, to) {
  const corners = [normalize(from), normalize(to)];
  const [left, right] = corners.map((ref) => ref.charCodeAt(0)).sort();
  const [top, bottom] = corners.map((ref) => Number(ref.slice(1))).sort();
  const refs = [];
  for (let column = left; column <= right; column++) {
    for (let row = top; row <= bottom; row++) refs.push(String.fromCharCode(column) + row);
  }
  return refs;
}

module.exports = { normalize, expandRange };
