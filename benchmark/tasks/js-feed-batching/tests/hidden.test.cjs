const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { createDb } = require(path.resolve('src/db.js'));
const { buildFeed } = require(path.resolve('src/feed.js'));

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

test('hidden posts cause no further loads', async () => {
  const { db, calls } = setup([post(1, 3, { shares: 5 }), post(2, 2, { draft: true, shares: 5 }), post(3, null, { shares: 4 }), post(4, 4, { draft: true }), post(5, 1)]);
  assert.deepEqual(await buildFeed(db, [1, 2, 3], viewer), [card(3, 'anonymous', { shared: null })]);
  assert.deepEqual(calls, ['posts 1,2,3', 'posts 4']);
});

test('shares go one level deep and ignore muting', async () => {
  const { db, calls } = setup([post(0, 3, { shares: 7 }), post(1, 0, { shares: 0 }), post(2, 8, { shares: 9 }), post(7, 4)]);
  assert.deepEqual(await buildFeed(db, [0, 1, 9, 2], viewer), [card(1, 'u0', { shared: card(0, 'u3') }), card(2, 'anonymous', { shared: null })]);
  assert.deepEqual(calls, ['posts 0,1,2,9', 'users 0,3,8']);
});

test('repeats stay, as separate objects', async () => {
  const feed = await buildFeed(setup([post(1, 1, { shares: 1, draft: true })]).db, [1, 1], viewer);
  assert.deepEqual(feed, [1, 1].map(() => card(1, 'u1', { shared: card(1, 'u1') })));
  assert.equal(new Set(feed.flatMap((each) => [each, each.author, each.shared, each.shared.author])).size, 8);
});

test('long and empty feeds', async () => {
  const ids = Array.from({ length: 50 }, (_, id) => id);
  const { db, calls } = setup(ids.map((id) => post(id, 1)));
  assert.deepEqual(await buildFeed(db, [], viewer), []);
  assert.equal((await buildFeed(db, [...ids, 0], viewer)).length, 51);
  assert.equal(calls.length, 3);
});

test('previews still show muted authors, and nothing is kept', async () => {
  const posts = [post(1, 3), post(2, 2)];
  const { db } = setup(posts);
  const { postPreview } = require(path.resolve('src/preview.js'));
  assert.deepEqual([await postPreview(db, 1, viewer), await postPreview(db, 9, viewer)], ['u3: p1', 'unavailable']);
  await buildFeed(db, [2], viewer);
  posts[1].author = 4;
  assert.deepEqual(await buildFeed(db, [2], viewer), [card(2, 'u4')]);
});
