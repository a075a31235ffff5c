'use strict';

function memoize(load) {
  const results = new Map();
  return (...args) => {
    const key = JSON.stringify(args);
    if (!results.has(key)) {
      const result = load(...args);
      results.set(key, result);
      result.catch(() => results.delete(key));
    }
    return results.get(key);
  };
}

module.exports = { memoize };
