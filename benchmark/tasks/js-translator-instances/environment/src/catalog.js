'use strict';

const messages = new Map();
const resolved = new Map();

function add(locale, entries) {
  for (const [key, text] of Object.entries(entries)) messages.set(`${locale}/${key}`, text);
  resolved.clear();
}

function chain(locale) {
  const parts = locale.split('-');
  return [...parts.map((_, cut) => parts.slice(0, parts.length - cut).join('-')), 'en'];
}

function find(locale, key) {
  const id = `${locale}/${key}`;
  if (!resolved.has(id)) {
    const source = chain(locale).find((each) => messages.has(`${each}/${key}`));
    resolved.set(id, source && { locale: source, message: messages.get(`${source}/${key}`) });
  }
  return resolved.get(id);
}

module.exports = { add, find };
