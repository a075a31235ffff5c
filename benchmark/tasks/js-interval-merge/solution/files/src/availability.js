'use strict';

// Times are minutes since midnight. An interval includes its start and excludes its end.

/** Sorts the bookings and joins those that touch or overlap. The input is not changed. */
function mergeBookings(bookings) {
  const sorted = [...bookings].sort((a, b) => a.start - b.start);
  const merged = [];
  for (const booking of sorted) {
    const last = merged[merged.length - 1];
    if (last && booking.start <= last.end) {
      last.end = Math.max(last.end, booking.end);
    } else {
      merged.push({ start: booking.start, end: booking.end });
    }
  }
  return merged;
}

/** The gaps of at least `minLength` minutes within the opening hours. */
function freeSlots(bookings, hours, minLength = 1) {
  const slots = [];
  let cursor = hours.start;
  for (const busy of mergeBookings(bookings)) {
    const end = Math.min(busy.start, hours.end);
    if (end - cursor >= minLength) slots.push({ start: cursor, end });
    cursor = Math.max(cursor, busy.end);
  }
  if (hours.end - cursor >= minLength) slots.push({ start: cursor, end: hours.end });
  return slots;
}

module.exports = { mergeBookings, freeSlots };
