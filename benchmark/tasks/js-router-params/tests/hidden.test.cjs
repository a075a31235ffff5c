const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Router } = require(path.resolve('src/router.js'));
const { dispatch } = require(path.resolve('src/dispatch.js'));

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

test('the leftmost difference decides, in any order', () => {
  const routes = ['GET /:a/b/c', 'GET /a/*rest', 'GET /a/:x/d', 'GET /a/b/e'];
  for (const router of [routerOf(...routes), routerOf(...[...routes].reverse())]) {
    assert.deepEqual(get(router, '/a/b/c'), ['/a/*rest', { rest: 'b/c' }]);
    assert.deepEqual(get(router, '/a/b/d'), ['/a/:x/d', { x: 'b' }]);
    assert.deepEqual(get(router, '//a/b/e/?q=1'), ['/a/b/e', {}]);
    assert.equal(dispatch(router, 'GET', '/a/').status, 404);
  }
});

test('methods are considered before specificity', () => {
  const router = routerOf('post /users/new', 'GET /users/:id', 'GET /*all', 'DELETE /users/:key');
  assert.deepEqual(get(router, '/users/new'), ['/users/:id', { id: 'new' }]);
  assert.deepEqual(dispatch(router, 'delete', '/users/3').body, ['/users/:key', { key: '3' }]);
  assert.deepEqual(dispatch(router, 'PUT', '/users/new'), { status: 405, headers: { allow: 'DELETE, GET, POST' } });
});

test('values are decoded once', () => {
  const router = routerOf('GET /t/:tag', 'GET /f/*path');
  assert.deepEqual(get(router, '/t/a%2Fb+%2541')[1], { tag: 'a/b+%41' });
  assert.deepEqual(get(router, '/f/a%20b/%2541')[1], { path: 'a b/%41' });
  assert.deepEqual(get(router, '/t/:tag')[1], { tag: ':tag' });
});

test('only values of the chosen route can cause a 400', () => {
  const router = routerOf('GET /t/:tag', 'GET /t/50%');
  assert.equal(dispatch(router, 'GET', '/t/9%').status, 400);
  assert.equal(dispatch(router, 'GET', '/t/50%').status, 200);
  assert.equal(dispatch(router, 'GET', '/other/9%').status, 404);
  assert.equal(dispatch(router, 'PUT', '/t/9%').status, 405);
});

test('bad and duplicate patterns', () => {
  assert.throws(() => routerOf('GET /*a/b'));
  assert.throws(() => routerOf('GET /u/:a', 'get /u/:b/'), /duplicate/);
  assert.throws(() => routerOf('GET /u/*a', 'GET /u/*b'), /duplicate/);
  routerOf('GET /u/:a', 'GET /u/*a', 'PUT /u/:b');
});

test('url encodes and checks its values', () => {
  const router = routerOf('GET /u/:id/*path', 'GET /');
  assert.equal(router.url('/u/:id/*path', { id: 'a/b', path: 'c d/e?' }), '/u/a%2Fb/c%20d/e%3F');
  assert.equal(router.url('/u/:id/*path', { id: 0, path: 1 }), '/u/0/1');
  assert.equal(router.url('/', {}), '/');
  assert.throws(() => router.url('/u/:id/*path', { id: '', path: 'x' }));
  assert.throws(() => router.url('/u/:id/*path', { id: 1 }));
  assert.throws(() => router.url('nope', {}));
});

test('queries and failing handlers work as before', () => {
  const router = new Router().add('GET', '/', ({ query }) => query).add('GET', '/x/:id', () => decodeURIComponent('%'));
  assert.deepEqual(get(router, '/?a=1'), { a: '1' });
  assert.equal(dispatch(router, 'GET', '/x/1').status, 500);
});
