const test = require('node:test');
const assert = require('node:assert/strict');
const { createRegistry } = require('../src/registry.js');
const { exportTable } = require('../src/export.js');
const { download, guessFormat } = require('../src/download.js');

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
