'use strict';

const { expandRange } = require('./refs.js');

/** A cell holds a number, or a sum such as "=A1 + 5 + SUM(B1:B3)". */
function parse(input) {
  if (typeof input === 'number') return { constant: input, refs: [] };
  const formula = { constant: 0, refs: [] };
  for (const term of input.replace(/^=/, '').split('+').map((text) => text.trim())) {
    const range = /^SUM\((\w+):(\w+)\)$/i.exec(term);
    if (range) formula.refs.push(...expandRange(range[1], range[2]));
    else if (/^\d+$/.test(term)) formula.constant += Number(term);
    else if (/^[a-z][1-9]\d*$/i.test(term)) formula.refs.push(term.toUpperCase());
    else throw new Error(`bad term: ${term}`);
  }
  return formula;
}

module.exports = { parse };
