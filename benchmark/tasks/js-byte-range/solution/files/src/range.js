'use strict';

const SINGLE_RANGE = /^bytes=(\d*)-(\d*)$/;

/** The first and last byte that a Range header asks for, or null if the header should be ignored. */
function parseRange(header, size) {
  const match = SINGLE_RANGE.exec(header ?? '');
  if (!match) return null;
  const [, from, to] = match;
  if (from === '' && to === '') return null;
  if (from === '') return { first: Math.max(0, size - Number(to)), last: size - 1 };
  if (to === '') return { first: Number(from), last: size - 1 };
  if (Number(to) < Number(from)) return null;
  return { first: Number(from), last: Math.min(Number(to), size - 1) };
}

/** The status and headers with which to answer a request for a file of `size` bytes. */
function planResponse(header, size) {
  const range = parseRange(header, size);
  if (range === null) return { status: 200, length: size };
  if (range.first >= size) return { status: 416, length: 0, contentRange: `bytes */${size}` };
  return {
    status: 206,
    length: range.last - range.first + 1,
    contentRange: `bytes ${range.first}-${range.last}/${size}`,
  };
}

module.exports = { parseRange, planResponse };
