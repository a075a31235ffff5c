'use strict';

function later(a, b) {
  const at = a.findIndex((index, depth) => index !== b[depth]);
  return at !== -1 && (at >= b.length || a[at] > b[at]);
}

function topmost(nodes) {
  return nodes.reduce((top, node) => (top === null || later(node.path(), top.path()) ? node : top), null);
}

module.exports = { topmost };
