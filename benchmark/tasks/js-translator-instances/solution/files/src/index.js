'use strict';

const { createCatalog } = require('./catalog.js');
const { format } = require('./format.js');

function build(current, catalog) {
  const unknown = new Set();
  return {
    addMessages: catalog.add,
    setLocale(locale) {
      current = locale;
    },
    t(key, values = {}) {
      const found = catalog.find(current, key);
      if (found) return format(found, values);
      unknown.add(key);
      return key;
    },
    missing: () => [...unknown].sort(),
    fork: ({ locale = current } = {}) => build(locale, createCatalog(catalog)),
  };
}

function createTranslator({ locale = 'en' } = {}) {
  return build(locale, createCatalog());
}

const { addMessages, setLocale, t, missing } = createTranslator();

module.exports = { createTranslator, addMessages, setLocale, t, missing };
