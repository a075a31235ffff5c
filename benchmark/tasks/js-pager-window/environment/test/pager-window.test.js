const test = require('node:test');
const assert = require('node:assert/strict');
const { pageCount, pageWindow, pager } = require('../src/pager.js');

test('a partial page counts', () => {
  assert.equal(pageCount(41, 10), 5);
});

test('the window is centred', () => {
  assert.deepEqual(pageWindow(6, 20, 5), [4, 5, 6, 7, 8]);
});

test('the window stops at the last page', () => {
  assert.deepEqual(pager({ totalItems: 200, pageSize: 10, page: 20 }).links, [16, 17, 18, 19, 20]);
});
