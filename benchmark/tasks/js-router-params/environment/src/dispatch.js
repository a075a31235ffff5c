'use strict';

const { parseTarget } = require('./path.js');

function dispatch(router, method, target) {
  const { segments, query } = parseTarget(target);
  const handlers = router.find(segments);
  if (handlers.size === 0) return { status: 404 };
  const handler = handlers.get(method.toUpperCase());
  if (!handler) return { status: 405, headers: { allow: [...handlers.keys()].sort().join(', ') } };
  try {
    return { status: 200, body: handler({ query }) };
  } catch {
    return { status: 500 };
  }
}

module.exports = { dispatch };
