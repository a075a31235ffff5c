const test = require('node:test');
const assert = require('node:assert/strict');
const { createDb } = require('../src/db.js');
const { buildFeed } = require('../src/feed.js');

const viewer = { id: 1, muted: [3] };
const post = (id, author, more) => ({ id, author, text: `p${id}`, ...more });
const card = (id, name, more) => ({ id, text: `p${id}`, author: { name }, ...more });
function setup(posts) {
  const real = createDb({ posts, users: [0, 1, 2, 3, 4].map((id) => ({ id, name: `u${id}` })) });
  const calls = [];
  const getMany = (table, ids) => {
    calls.push(`${table} ${[...ids].sort()}`);
    return real.getMany(table, ids);
  };
  return { db: { getMany }, calls };
}

test('two posts take two calls', async () => {
  const { db, calls } = setup([post(1, 1), post(2, 2)]);
  assert.deepEqual(await buildFeed(db, [2, 1], viewer), [card(2, 'u2'), card(1, 'u1')]);
  assert.deepEqual(calls, ['posts 1,2', 'users 1,2']);
});
