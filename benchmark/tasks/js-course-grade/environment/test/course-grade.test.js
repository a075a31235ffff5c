const test = require('node:test');
const assert = require('node:assert/strict');
const { courseGrade } = require('../src/grade.js');

const grade = (drop, ...marks) => courseGrade([{ weight: 1, drop, results: marks.map(([earned, possible, excused]) => ({ earned, possible, excused })) }]);

test('nothing dropped', () => {
  assert.equal(grade(0, [5, 10], [10, 10]), 75);
});

test('the lowest percentage is dropped', () => {
  assert.equal(grade(1, [5, 5], [20, 50]), 100);
});
