const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { courseGrade } = require(path.resolve('src/grade.js'));

const grade = (drop, ...marks) => courseGrade([{ weight: 1, drop, results: marks.map(([earned, possible, excused]) => ({ earned, possible, excused })) }]);

test('nothing dropped', () => {
  assert.equal(grade(0, [5, 10], [10, 10]), 75);
});

test('the lowest percentage is dropped', () => {
  assert.equal(grade(1, [5, 5], [20, 50]), 100);
});

test('ties drop the bigger quiz', () => {
  assert.equal(grade(1, [5, 10], [25, 50], [10, 10]), 75);
});

test('one result is kept beside excused work', () => {
  assert.equal(grade(2, [0, 10, true], [8, 10], [9, 20]), 80);
  assert.equal(grade(1, [0, 10, true]), null);
});
