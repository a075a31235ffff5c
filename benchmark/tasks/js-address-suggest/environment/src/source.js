'use strict';

const { memoize } = require('./memo.js');

function normalize(text) {
  return text.trim().toLowerCase().replace(/\s+/, ' ');
}

/** backend(query, { country }) returns a promise of address strings. */
function createSource(backend) {
  const lookup = memoize(backend);
  return (text, country) => lookup(normalize(text), { country });
}

module.exports = { createSource };
