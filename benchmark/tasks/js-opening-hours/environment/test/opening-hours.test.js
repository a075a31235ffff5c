const test = require('node:test');
const assert = require('node:assert/strict');
const { isOpen } = require('../src/hours.js');

const at = (hours, ...moments) => moments.map((moment) => isOpen(hours, ...moment.split(' ')));

test('daytime hours', () => {
  assert.deepEqual(at({ mon: ['09:00-17:00'] }, 'mon 09:00', 'mon 17:00', 'tue 10:00'), [true, false, false]);
});

test('a late Friday', () => {
  assert.deepEqual(at({ fri: ['20:00-02:00'] }, 'fri 01:00', 'fri 23:00', 'sat 01:00'), [false, true, true]);
});
