'use strict';

const { parseTarget } = require('./path.js');

function dispatch(router, method, target) {
  const { segments, query } = parseTarget(target);
  const handlers = router.find(segments);
  if (handlers.size === 0) return { status: 404 };
  const route = handlers.get(method.toUpperCase());
  if (!route) return { status: 405, headers: { allow: [...handlers.keys()].sort().join(', ') } };
  let params;
  try {
    params = Object.fromEntries(route.values.map(([name, value]) => [name, decodeURIComponent(value)]));
  } catch {
    return { status: 400 };
  }
  try {
    return { status: 200, body: route.handler({ query, params }) };
  } catch {
    return { status: 500 };
  }
}

module.exports = { dispatch };
