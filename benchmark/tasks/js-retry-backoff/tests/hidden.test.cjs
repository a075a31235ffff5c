const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { isRetryable, schedule } = require(path.resolve('src/backoff.js'));

test('waits double by default', () => {
  assert.deepEqual(schedule(), [100, 200, 400, 800]);
});

test('capped waits use the whole budget', () => {
  assert.deepEqual(schedule({ attempts: 20, capMs: 200, budgetMs: 1200 }), [100, 200, 200, 200, 200, 200]);
});

test('a budget can be spent exactly', () => {
  assert.deepEqual(schedule({ attempts: 9, baseMs: 50, factor: 10, capMs: 60, budgetMs: 230 }), [50, 60, 60, 60]);
  assert.deepEqual(schedule({ budgetMs: 699 }), [100, 200]);
});

test('the cap applies to the first wait', () => {
  assert.deepEqual(schedule({ attempts: 4, baseMs: 900, capMs: 10, budgetMs: 100 }), [10, 10, 10]);
});

test('one attempt never waits', () => {
  assert.deepEqual(schedule({ attempts: 1 }), []);
});

test('retryable statuses', () => {
  assert.deepEqual([200, 404, 408, 429, 500, 501, 503].filter(isRetryable), [408, 429, 500, 503]);
});
