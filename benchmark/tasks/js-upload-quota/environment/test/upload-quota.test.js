const test = require('node:test');
const assert = require('node:assert/strict');
const { Quota, QuotaError } = require('../src/quota.js');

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
