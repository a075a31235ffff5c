const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { isOpen } = require(path.resolve('src/hours.js'));

const at = (hours, ...moments) => moments.map((moment) => isOpen(hours, ...moment.split(' ')));

test('daytime hours', () => {
  assert.deepEqual(at({ mon: ['09:00-17:00'] }, 'mon 09:00', 'mon 17:00', 'tue 10:00'), [true, false, false]);
});

test('a late Friday', () => {
  assert.deepEqual(at({ fri: ['20:00-02:00'] }, 'fri 01:00', 'fri 23:00', 'sat 01:00'), [false, true, true]);
});

test('Sunday night runs into Monday', () => {
  assert.deepEqual(at({ sun: ['22:00-03:00'], mon: ['09:00-10:00'] }, 'mon 02:59', 'mon 03:00', 'mon 09:30', 'mon 23:00'), [true, false, true, false]);
});

test('equal times and midnight', () => {
  assert.deepEqual(at({ tue: ['06:00-06:00'] }, 'tue 05:59', 'tue 06:00', 'wed 05:59', 'wed 06:00'), [false, true, true, false]);
  assert.deepEqual(at({ tue: ['18:00-00:00'] }, 'tue 23:59', 'wed 00:00'), [true, false]);
});
