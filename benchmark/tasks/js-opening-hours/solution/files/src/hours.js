'use strict';

const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];

function minutes(time) {
  const [hour, minute] = time.split(':').map(Number);
  return hour * 60 + minute;
}

function spans(hours, day) {
  return (hours[day] ?? []).map((span) => span.split('-').map(minutes));
}

/** hours looks like { mon: ['09:00-12:30', '14:00-18:00'] }. */
function isOpen(hours, day, time) {
  if (!DAYS.includes(day)) throw new RangeError(`unknown day: ${day}`);
  const now = minutes(time);
  const yesterday = DAYS.at(DAYS.indexOf(day) - 1);
  return (
    spans(hours, day).some(([from, to]) => now >= from && (to <= from || now < to)) ||
    spans(hours, yesterday).some(([from, to]) => to <= from && now < to)
  );
}

function openPlaces(places, day, time) {
  return places.filter((place) => isOpen(place.hours, day, time)).map((place) => place.name);
}

module.exports = { isOpen, openPlaces };
