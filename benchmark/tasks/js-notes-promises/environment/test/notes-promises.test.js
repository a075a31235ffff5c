const test = require('node:test');
const assert = require('node:assert/strict');
const { MemoryDriver } = require('../src/driver.js');
const { Notes } = require('../src/notes.js');
const { Locks } = require('../src/lock.js');
const { importLines } = require('../src/importer.js');

test('run resolves with the result of the task', async () => {
  assert.equal(await new Locks().run('a', async () => 3), 3);
});

test('importing, appending and reading', async () => {
  const notes = new Notes(new MemoryDriver());
  const importing = importLines(notes, []);
  assert.ok(importing instanceof Promise);
  assert.deepEqual(await importing, { imported: 0, skipped: [] });
  assert.equal(await notes.append('a', 'one'), 1);
  assert.deepEqual(await notes.read('a'), ['one']);
});
