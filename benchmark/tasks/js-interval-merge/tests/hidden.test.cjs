const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { mergeBookings, freeSlots } = require(path.resolve('src/availability.js'));

const span = (start, end) => ({ start, end });

test('separate bookings are sorted', () => {
  assert.deepEqual(mergeBookings([span(700, 720), span(540, 600)]), [span(540, 600), span(700, 720)]);
});

test('a booking inside another does not free the room', () => {
  assert.deepEqual(freeSlots([span(540, 720), span(570, 600)], span(480, 1020)), [span(480, 540), span(720, 1020)]);
});

test('overlapping and touching bookings join', () => {
  assert.deepEqual(mergeBookings([span(0, 20), span(10, 30), span(30, 45)]), [span(0, 45)]);
});

test('the input is not changed', () => {
  const bookings = [span(10, 30), span(0, 20)];
  mergeBookings(bookings);
  assert.deepEqual(bookings, [span(10, 30), span(0, 20)]);
});

test('slots stay within the opening hours', () => {
  assert.deepEqual(freeSlots([span(0, 10), span(40, 60), span(200, 300)], span(50, 100)), [span(60, 100)]);
  assert.deepEqual(freeSlots([], span(50, 100)), [span(50, 100)]);
});

test('a gap of exactly the minimum length counts', () => {
  assert.deepEqual(freeSlots([span(30, 40), span(69, 70)], span(0, 100), 30), [span(0, 30), span(70, 100)]);
});
