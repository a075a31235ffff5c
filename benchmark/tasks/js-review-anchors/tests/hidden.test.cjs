const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Review } = require(path.resolve('src/review.js'));
const { report } = require(path.resolve('src/report.js'));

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

test('insertions inside and at the edges', () => {
  assert.deepEqual(after(3, 4, Object.freeze([hunk(4, 0, 'y'), hunk(5, 0, 'z'), hunk(3, 0, 'x')])), [4, 6, 'c\ny\nd', false]);
});

test('replaced edges are trimmed', () => {
  assert.deepEqual(after(2, 5, [hunk(1, 2, 'xyz'), hunk(3, 1, 'c'), hunk(5, 2, 'q')]), [5, 5, 'd', false]);
});

test('joined lines count in later pushes', () => {
  const pushes = [[hunk(3, 0, 'x')], [hunk(2, 1), hunk(4, 1)], [hunk(2, 1, 'x')], [hunk(1, 0, 'y')]];
  assert.deepEqual(after(2, 3, ...pushes), [null, null, 'x', true]);
});

test('ties go by age', () => {
  const review = new Review([...'abcdef']);
  for (const [from, to, text] of [[6, 6, 'p'], [5, 5, 'q'], [3, 4, 'r'], [2, 3, 's']]) review.comment(from, to, text);
  review.push([hunk(2, 1), hunk(5, 2)]);
  assert.deepEqual(report(review), ['L2-3: r', 'L2: s', 'outdated: p', 'outdated: q']);
});

test('bad pushes change nothing', () => {
  const review = new Review([...'abc']);
  review.comment(2, 2, 'p');
  for (const hunks of [[hunk(0, 0, 'x')], [hunk(5, 0, 'x')], [hunk(1, 1), hunk(3, 2)], [hunk(2, 0, 'x'), hunk(2, 1)], [hunk(2, 0, 'x'), hunk(1, 2)]]) {
    assert.throws(() => review.push(hunks), RangeError);
  }
  review.push([hunk(4, 0, 'd'), hunk(3, 1)]);
  assert.deepEqual([review.lines().join(''), report(review)], ['abd', ['L2: p']]);
});
