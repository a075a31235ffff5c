'use strict';

function chain(locale) {
  const parts = locale.split('-');
  return [...parts.map((_, cut) => parts.slice(0, parts.length - cut).join('-')), 'en'];
}

function createCatalog(parent) {
  const messages = new Map();
  const get = (id) => messages.get(id) ?? parent?.get(id);
  return {
    get,
    add(locale, entries) {
      for (const [key, text] of Object.entries(entries)) messages.set(`${locale}/${key}`, text);
    },
    find(locale, key) {
      const source = chain(locale).find((each) => get(`${each}/${key}`) !== undefined);
      return source && { locale: source, message: get(`${source}/${key}`) };
    },
  };
}

module.exports = { createCatalog };
