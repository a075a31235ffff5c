'use strict';

const catalog = require('./catalog.js');
const { format, reset } = require('./format.js');

let current = 'en';
const unknown = new Set();

function addMessages(locale, entries) {
  catalog.add(locale, entries);
  reset();
}

function setLocale(locale) {
  current = locale;
}

function t(key, values = {}) {
  const found = catalog.find(current, key);
  if (found) return format(key, found, values);
  unknown.add(key);
  return key;
}

function missing() {
  return [...unknown].sort();
}

module.exports = { addMessages, setLocale, t, missing };
