const test = require('node:test');
const assert = require('node:assert/strict');
const { AddressBox } = require('../src/box.js');
const { createSource } = require('../src/source.js');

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
