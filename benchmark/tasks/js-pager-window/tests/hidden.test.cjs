const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { pageCount, pageWindow, pager } = require(path.resolve('src/pager.js'));

test('a partial page counts', () => {
  assert.equal(pageCount(41, 10), 5);
});

test('the window is centred', () => {
  assert.deepEqual(pageWindow(6, 20, 5), [4, 5, 6, 7, 8]);
});

test('the window stops at the last page', () => {
  assert.deepEqual(pager({ totalItems: 200, pageSize: 10, page: 20 }).links, [16, 17, 18, 19, 20]);
});

test('the window keeps its width at both ends', () => {
  assert.deepEqual(pageWindow(1, 9, 3), [1, 2, 3]);
  assert.deepEqual(pageWindow(8, 9, 5), [5, 6, 7, 8, 9]);
  assert.deepEqual(pageWindow(9, 9, 4), [6, 7, 8, 9]);
});

test('a short list shows every page', () => {
  assert.deepEqual(pageWindow(3, 3, 5), [1, 2, 3]);
});

test('a page out of range is clamped', () => {
  assert.deepEqual(pager({ totalItems: 25, pageSize: 10, page: 7 }), { current: 3, offset: 20, previous: 2, next: null, links: [1, 2, 3] });
  assert.deepEqual(pager({ totalItems: 0, pageSize: 10, page: 0 }), { current: 1, offset: 0, previous: null, next: null, links: [1] });
});
