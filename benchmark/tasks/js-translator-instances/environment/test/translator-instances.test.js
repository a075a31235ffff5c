const test = require('node:test');
const assert = require('node:assert/strict');
const i18n = require('../src/index.js');
const { receipt } = require('../src/receipt.js');

function make(locale, entries) {
  const translator = i18n.createTranslator({ locale });
  translator.addMessages(locale, entries);
  return translator;
}

test('the old exports work', () => {
  i18n.addMessages('en', { thanks: 'Thanks {name}', line: '{count} x' });
  assert.equal(receipt({ name: 'Al', items: [{ count: 2 }] }), 'Thanks Al\n2 x');
});

test('translators have their own locale', () => {
  assert.deepEqual([make('de', { hi: 'Hallo' }), make('fr', { hi: 'Salut' })].map((each) => each.t('hi')), ['Hallo', 'Salut']);
});
