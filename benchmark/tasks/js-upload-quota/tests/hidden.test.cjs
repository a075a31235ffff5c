const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Quota, QuotaError } = require(path.resolve('src/quota.js'));

function holding(name, size) {
  const quota = new Quota(100);
  quota.put(name, size);
  return quota;
}

test('an upload over the limit is refused', () => {
  assert.throws(() => holding('a', 60).put('b', 41), QuotaError);
});

test('only the new version is charged', () => {
  const quota = holding('a', 30);
  quota.put('a', 40);
  assert.equal(quota.remaining, 60);
});

test('a replacement can use the space of the old version', () => {
  const quota = holding('a', 90);
  quota.put('a', 100);
  assert.equal(quota.remaining, 0);
  quota.put('a', 5);
  assert.equal(quota.remaining, 95);
});

test('a refused replacement keeps the old version', () => {
  const quota = holding('a', 90);
  assert.throws(() => quota.put('a', 101), QuotaError);
  assert.equal(quota.remaining, 10);
  assert.equal(quota.remove('a'), true);
  assert.equal(quota.remaining, 100);
});
