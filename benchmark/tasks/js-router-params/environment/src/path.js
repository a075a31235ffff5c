'use strict';

/** Repeated and trailing slashes mean nothing. */
function segmentsOf(path) {
  return path.split('/').filter((segment) => segment !== '');
}

function parseTarget(target) {
  const mark = target.indexOf('?');
  const path = mark === -1 ? target : target.slice(0, mark);
  const query = Object.fromEntries(new URLSearchParams(mark === -1 ? '' : target.slice(mark + 1)));
  return { segments: segmentsOf(path), query };
}

module.exports = { segmentsOf, parseTarget };
