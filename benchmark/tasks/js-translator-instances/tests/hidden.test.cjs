const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const i18n = require(path.resolve('src/index.js'));
const { receipt } = require(path.resolve('src/receipt.js'));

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

test('nothing is shared', () => {
  const [a, b] = [make('en', { hi: 'A' }), make('en', { hi: 'B' })];
  const { t, missing } = a;
  assert.deepEqual([t('hi'), b.t('hi'), t('thanks')], ['A', 'B', 'thanks']);
  assert.deepEqual([missing(), b.missing(), i18n.missing()], [['thanks'], [], []]);
});

test('descendants see later messages', () => {
  const root = make('en', { hi: 'old' });
  const { fork } = root.fork({});
  const leaf = fork({});
  assert.deepEqual([leaf.t('hi'), leaf.t('bye')], ['old', 'bye']);
  root.addMessages('en', { hi: 'new', bye: 'Bye' });
  assert.deepEqual([leaf.t('hi'), leaf.t('bye'), root.missing()], ['new', 'Bye', []]);
  leaf.addMessages('en', { hi: '' });
  assert.deepEqual([leaf.t('hi'), root.t('hi')], ['', 'new']);
});

test('a closer locale beats a closer translator', () => {
  const root = i18n.createTranslator({});
  root.addMessages('de-AT', { hi: 'Servus' });
  root.setLocale('de-AT');
  const child = root.fork({});
  root.setLocale('en');
  child.addMessages('de', { hi: 'Hallo' });
  assert.deepEqual([child.t('hi'), child.fork({ locale: 'de' }).t('hi')], ['Servus', 'Hallo']);
});

test('plurals follow the language of the message', () => {
  const root = make('en', { n: { one: '{count} file', other: '{count} files {x}' } });
  const child = root.fork({ locale: 'fr-CA' });
  assert.equal(child.t('n', { count: 0 }), '0 files {x}');
  root.addMessages('fr', { n: { one: '{count} fichier', other: '{count} fichiers' } });
  assert.equal(child.t('n', { count: 0 }), '0 fichier');
});

test('the whole receipt uses the given translator', () => {
  const german = make('de', { thanks: 'Danke', line: '{count} mal' });
  assert.equal(receipt({ items: [{ count: 2 }, { count: 3 }] }, german), 'Danke\n2 mal\n3 mal');
});
