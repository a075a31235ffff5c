const test = require('node:test');
const assert = require('node:assert/strict');
const { planResponse } = require('../src/range.js');

test('a range within the file', () => {
  assert.deepEqual(planResponse('bytes=0-99', 500), { status: 206, length: 100, contentRange: 'bytes 0-99/500' });
});

test('resuming a finished download', () => {
  assert.deepEqual(planResponse('bytes=500-', 500), { status: 416, length: 0, contentRange: 'bytes */500' });
});
