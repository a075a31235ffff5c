'use strict';

function topmost(nodes) {
  return nodes.reduce((top, node) => (top === null || node.path() > top.path() ? node : top), null);
}

module.exports = { topmost };
