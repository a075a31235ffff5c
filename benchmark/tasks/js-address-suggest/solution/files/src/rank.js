'use strict';

function rank(addresses, pinned) {
  return [...addresses].sort((a, b) => pinned.has(b) - pinned.has(a));
}

module.exports = { rank };
