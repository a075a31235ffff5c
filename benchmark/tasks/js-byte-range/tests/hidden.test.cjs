const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { planResponse } = require(path.resolve('src/range.js'));

test('a range within the file', () => {
  assert.deepEqual(planResponse('bytes=0-99', 500), { status: 206, length: 100, contentRange: 'bytes 0-99/500' });
});

test('resuming a finished download', () => {
  assert.deepEqual(planResponse('bytes=500-', 500), { status: 416, length: 0, contentRange: 'bytes */500' });
});

test('the last byte can be fetched', () => {
  assert.deepEqual(planResponse('bytes=9-', 10), { status: 206, length: 1, contentRange: 'bytes 9-9/10' });
});

test('other ranges that hold no bytes', () => {
  for (const header of ['bytes=10-20', 'bytes=11-', 'bytes=-0']) assert.equal(planResponse(header, 10).status, 416);
  assert.equal(planResponse('bytes=0-', 0).status, 416);
});

test('long ranges are cut to the file', () => {
  assert.equal(planResponse('bytes=-50', 10).contentRange, 'bytes 0-9/10');
  assert.equal(planResponse('bytes=4-50', 10).contentRange, 'bytes 4-9/10');
});

test('unusable headers are ignored', () => {
  for (const header of [undefined, 'bytes=-', 'bytes=5-2', 'lines=1-2']) assert.deepEqual(planResponse(header, 10), { status: 200, length: 10 });
});
