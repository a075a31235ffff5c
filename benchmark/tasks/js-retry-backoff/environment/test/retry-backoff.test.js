const test = require('node:test');
const assert = require('node:assert/strict');
const { isRetryable, schedule } = require('../src/backoff.js');

test('waits double by default', () => {
  assert.deepEqual(schedule(), [100, 200, 400, 800]);
});

test('capped waits use the whole budget', () => {
  assert.deepEqual(schedule({ attempts: 20, capMs: 200, budgetMs: 1200 }), [100, 200, 200, 200, 200, 200]);
});
