const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { createRegistry } = require(path.resolve('src/registry.js'));
const { exportTable } = require(path.resolve('src/export.js'));
const { download, guessFormat } = require(path.resolve('src/download.js'));

const plugin = (name, extensions) => ({
  name,
  extensions,
  contentType: 'text/plain',
  render: (columns, rows) => `${columns.join('+')}:${rows.length}`,
});

test('the built-in formats', () => {
  assert.deepEqual(createRegistry().names(), ['csv', 'markdown', 'json']);
  assert.equal(exportTable({ rows: [{ a: 1, b: 2 }] }, 'csv'), 'a,b\r\n1,2\r\n');
});

test('a plugin format', () => {
  const registry = createRegistry();
  registry.register(plugin('summary', ['txt']));
  assert.equal(exportTable({ columns: ['a'], rows: [] }, 'summary', registry), 'a:0');
});

test('existing output is unchanged', () => {
  const table = { title: 't', rows: [{ 'a|,': 'x"|\r\ny', n: 0 }, { tags: ['p', 'q'], n: false }] };
  assert.deepEqual(download(table, 'csv'), { filename: 't.csv', contentType: 'text/csv; charset=utf-8', body: '"a|,",n,tags\r\n"x""|\r\ny",0,\r\n,false,"p, q"\r\n' });
  assert.deepEqual(download(table, 'markdown'), { filename: 't.md', contentType: 'text/markdown; charset=utf-8', body: '| a|, | n | tags |\n| --- | --- | --- |\n| x"\\|<br>y | 0 | - |\n| - | false | p, q |\n' });
  assert.deepEqual(download({ ...table, columns: ['tags', 'n'] }, 'json'), { filename: 't.json', contentType: 'application/json', body: '[{"tags":null,"n":0},{"tags":["p","q"],"n":false}]' });
  assert.equal(createRegistry().get('markdown').render(['a'], []), '_No rows._\n');
});

test('file names are read as before', () => {
  const names = ['a.b.MD', 'a.markdown', '.csv', 'csv', 'a.', 'a.constructor'];
  assert.deepEqual(names.map((name) => guessFormat(name)), ['markdown', 'markdown', null, null, null, null]);
  assert.equal(createRegistry().forFile('a.txt'), null);
});

test('plugins work everywhere, in their own registry only', () => {
  const registry = createRegistry();
  registry.register(plugin('summary', ['txt', 'SUM']));
  assert.deepEqual(download({ rows: [{ a: 1 }, { b: 2 }] }, 'summary', registry), { filename: 'export.txt', contentType: 'text/plain', body: 'a+b:2' });
  assert.equal(guessFormat('x.sum', registry), 'summary');
  assert.equal(registry.forFile('x.TXT').name, 'summary');
  assert.equal(guessFormat('x.txt'), null);
  assert.equal(createRegistry().names().length, 3);
});

test('a refused registration changes nothing', () => {
  const registry = createRegistry();
  assert.throws(() => registry.register(plugin('other', ['new', 'MD'])));
  assert.throws(() => registry.register(plugin('csv', ['new'])));
  assert.equal(registry.forFile('a.new'), null);
  registry.register(plugin('CSV', ['new']));
  registry.register(plugin('123', ['wk1']));
  assert.deepEqual(registry.names(), ['csv', 'markdown', 'json', 'CSV', '123']);
});

test('unknown formats', () => {
  assert.throws(() => createRegistry().get('toString'), { name: 'RangeError', message: 'unknown format: toString' });
  assert.throws(() => download({ rows: [] }, 'xml'), { name: 'RangeError', message: 'unknown format: xml' });
});

test('even built-in formats go through the registry', () => {
  const format = plugin('csv', ['txt']);
  const registry = { get: () => format, forFile: () => format, names: () => ['csv'] };
  assert.deepEqual(download({ rows: [{ a: 1 }] }, 'csv', registry), { filename: 'export.txt', contentType: 'text/plain', body: 'a:1' });
});
