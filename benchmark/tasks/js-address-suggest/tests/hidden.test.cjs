const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { AddressBox } = require(path.resolve('src/box.js'));
const { createSource } = require(path.resolve('src/source.js'));

function setup() {
  const requests = [];
  const source = createSource((query, { country }) => new Promise((resolve, reject) => requests.push({ query, country, resolve, reject })));
  return { box: new AddressBox(source, 'NL'), source, requests };
}
const tick = () => new Promise(setImmediate);
const idle = (...suggestions) => ({ suggestions, loading: false, error: null });

test('a cleared box stays empty', async () => {
  const { box, requests } = setup();
  box.type('dam');
  box.type('');
  await tick();
  requests[0].resolve(['Dam 1']);
  await tick();
  assert.deepEqual(box.state, idle());
});

async function step(action) {
  action();
  await tick();
}

test('a stale failure is ignored', async () => {
  const { box, requests } = setup();
  await step(() => box.type('a'));
  await step(() => box.type('ab'));
  await step(() => requests[0].reject(new Error('down')));
  assert.deepEqual([box.state.loading, box.state.error], [true, null]);
});

test('the same text in another country', async () => {
  const { box, requests } = setup();
  await step(() => box.type('a'));
  box.country = 'BE';
  await step(() => box.type('a'));
  assert.deepEqual(requests.map(({ country }) => country), ['NL', 'BE']);
  await step(() => requests[1].resolve(['be']));
  await step(() => requests[0].resolve(['nl']));
  assert.deepEqual(box.state, idle('be'));
});

test('failures clear the list and are tried again', async () => {
  const { box, requests } = setup();
  await step(() => box.type('a'));
  await step(() => requests[0].resolve(['x']));
  await step(() => box.type('b'));
  await step(() => requests[1].reject(new Error('down')));
  assert.deepEqual(box.state, { suggestions: [], loading: false, error: 'down' });
  await step(() => box.type('b'));
  assert.deepEqual([box.state.loading, box.state.error], [true, null]);
  await step(() => requests[2].reject(new Error('down')));
  await step(() => box.type(' '));
  assert.deepEqual(box.state, idle());
});

test('boxes share requests but not pins', async () => {
  const { box, source, requests } = setup();
  const other = new AddressBox(source, 'NL');
  box.pinned.add('z');
  await step(() => box.type('Oude  Gracht  1 '));
  await step(() => other.type('oude gracht 1'));
  assert.equal(requests.length, 1);
  await step(() => requests[0].resolve(['y', 'z', 'x']));
  assert.deepEqual([box.state, other.state], [idle('z', 'y', 'x'), idle('y', 'z', 'x')]);
  box.pinned.clear();
  await step(() => box.type('oude gracht 1'));
  assert.deepEqual([box.state, requests.length], [idle('y', 'z', 'x'), 1]);
});
