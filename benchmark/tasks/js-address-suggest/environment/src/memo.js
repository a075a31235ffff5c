'use strict';

function memoize(load) {
  const results = new Map();
  return (...args) => {
    const key = String(args);
    if (!results.has(key)) results.set(key, load(...args));
    return results.get(key);
  };
}

module.exports = { memoize };
