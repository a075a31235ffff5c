const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { contain, cover } = require(path.resolve('src/thumbnail.js'));

const size = (width, height) => ({ width, height });

test('a square box', () => {
  assert.deepEqual(cover(size(800, 600), size(100, 100)), { x: 100, y: 0, width: 600, height: 600 });
});

test('a wide box', () => {
  assert.deepEqual(cover(size(600, 600), size(200, 100)), { x: 0, y: 150, width: 600, height: 300 });
});

test('a tall box', () => {
  assert.deepEqual(cover(size(801, 600), size(50, 100)), { x: 250, y: 0, width: 300, height: 600 });
});

test('a box of the same shape keeps the whole image', () => {
  assert.deepEqual(cover(size(1600, 900), size(160, 90)), { x: 0, y: 0, width: 1600, height: 900 });
});

test('an empty box is refused', () => {
  assert.throws(() => cover(size(10, 10), size(0, 5)), RangeError);
});

test('contain only shrinks', () => {
  assert.deepEqual(contain(size(800, 400), size(200, 200)), size(200, 100));
  assert.deepEqual(contain(size(20, 10), size(200, 200)), size(20, 10));
});
