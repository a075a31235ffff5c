const test = require('node:test');
const assert = require('node:assert/strict');
const { Review } = require('../src/review.js');
const { report } = require('../src/report.js');

const hunk = (at, remove, insert = '') => ({ at, remove, insert: [...insert] });
function after(from, to, ...pushes) {
  const review = new Review([...'abcdef']);
  review.comment(from, to, 'why?');
  for (const hunks of pushes) review.push(hunks);
  const [comment] = review.comments();
  return [comment.from, comment.to, comment.excerpt, comment.outdated];
}

test('a comment moves down', () => {
  assert.deepEqual(after(3, 4, [hunk(1, 0, 'xy')]), [5, 6, 'c\nd', false]);
});

test('a comment on a removed line is outdated', () => {
  assert.deepEqual(after(3, 3, [hunk(3, 1)]), [null, null, 'c', true]);
});
