const test = require('node:test');
const assert = require('node:assert/strict');
const { Router } = require('../src/router.js');
const { dispatch } = require('../src/dispatch.js');

/** Each route is named after its pattern, and answers with its pattern and parameters. */
function routerOf(...routes) {
  const router = new Router();
  for (const route of routes) {
    const [method, pattern] = route.split(' ');
    router.add(method, pattern, (request) => [pattern, request.params], { name: pattern });
  }
  return router;
}
const get = (router, target) => dispatch(router, 'GET', target).body;

test('a parameter', () => {
  assert.deepEqual(get(routerOf('GET /users/:id'), '/users/7'), ['/users/:id', { id: '7' }]);
});

test('the rest of a path', () => {
  assert.deepEqual(get(routerOf('GET /files/*path'), '/files/a/b'), ['/files/*path', { path: 'a/b' }]);
});

test('building a path', () => {
  assert.equal(routerOf('GET /users/:id').url('/users/:id', { id: 'ana' }), '/users/ana');
});
