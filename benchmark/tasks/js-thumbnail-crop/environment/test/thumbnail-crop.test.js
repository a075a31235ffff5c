const test = require('node:test');
const assert = require('node:assert/strict');
const { contain, cover } = require('../src/thumbnail.js');

const size = (width, height) => ({ width, height });

test('a square box', () => {
  assert.deepEqual(cover(size(800, 600), size(100, 100)), { x: 100, y: 0, width: 600, height: 600 });
});

test('a wide box', () => {
  assert.deepEqual(cover(size(600, 600), size(200, 100)), { x: 0, y: 150, width: 600, height: 300 });
});
