const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { MemoryDriver } = require(path.resolve('src/driver.js'));
const { Notes } = require(path.resolve('src/notes.js'));
const { Locks } = require(path.resolve('src/lock.js'));
const { importLines } = require(path.resolve('src/importer.js'));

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

test('concurrent appends keep their order', async () => {
  const notes = new Notes(new MemoryDriver());
  assert.deepEqual(await Promise.all(['x', 'y', 'z'].map((line) => notes.append('a', line))), [1, 2, 3]);
  assert.deepEqual(await notes.read('a'), ['x', 'y', 'z']);
  assert.equal(notes.locks.busy, 0);
});

test('a failed task releases its lock', async () => {
  const locks = new Locks();
  const first = locks.run('a', () => { throw new Error('no'); });
  const second = locks.run('a', () => 2);
  await assert.rejects(first, /no/);
  assert.equal(await second, 2);
  assert.equal(locks.busy, 0);
});

test('a free key starts at once, and a busy key waits', async () => {
  const locks = new Locks();
  const order = [];
  let release;
  const gate = new Promise((resolve) => { release = resolve; });
  const first = locks.run('a', () => { order.push('first'); });
  assert.deepEqual(order, ['first']);
  const second = locks.run('a', () => gate);
  await first;
  const third = locks.run('a', () => { order.push('third'); });
  await locks.run('b', () => { order.push('other'); });
  await new Promise(setImmediate);
  assert.deepEqual([order, locks.busy], [['first', 'other'], 1]);
  release();
  await Promise.all([second, third]);
  assert.deepEqual([order, locks.busy], [['first', 'other', 'third'], 0]);
});

test('errors are kept, as rejections', async () => {
  const driver = new MemoryDriver();
  const notes = new Notes(driver);
  driver.rows.set('note:bad', '{');
  assert.deepEqual(await notes.read('missing'), []);
  await assert.rejects(notes.append('a', '  '), { message: 'empty line' });
  await assert.rejects(notes.read('bad'), { message: 'corrupt note: bad' });
  const outage = new Error('outage');
  const broken = new Notes({ get: (key, callback) => setImmediate(callback, outage) });
  await assert.rejects(broken.read('a'), (error) => error === outage);
  const full = new Notes({ get: driver.get.bind(driver), put: (key, value, callback) => setImmediate(callback, outage) });
  await assert.rejects(full.append('a', 'x'), (error) => error === outage);
});

test('an import stops at the first real error', async () => {
  const driver = new MemoryDriver();
  driver.rows.set('note:bad', '{');
  const entries = [{ id: 'a', line: 'x' }, { id: 'a', line: '' }, { id: 'bad', line: 'y' }, { id: 'b', line: 'z' }];
  await assert.rejects(importLines(new Notes(driver), entries), { message: 'corrupt note: bad', partial: { imported: 1, skipped: [1] } });
  assert.equal(driver.rows.has('note:b'), false);
});

test('the driver keeps its callbacks', async () => {
  const error = await new Promise((resolve) => new MemoryDriver().get('a', resolve));
  assert.equal(error.code, 'NOT_FOUND');
});
