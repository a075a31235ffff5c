const test = require('node:test');
const assert = require('node:assert/strict');
const { mergeBookings, freeSlots } = require('../src/availability.js');

const span = (start, end) => ({ start, end });

test('separate bookings are sorted', () => {
  assert.deepEqual(mergeBookings([span(700, 720), span(540, 600)]), [span(540, 600), span(700, 720)]);
});

test('a booking inside another does not free the room', () => {
  assert.deepEqual(freeSlots([span(540, 720), span(570, 600)], span(480, 1020)), [span(480, 540), span(720, 1020)]);
});
