const test = require('node:test');
const assert = require('node:assert/strict');
const { parseCookies, serializeCookie } = require('../src/cookies.js');

test('plain cookies', () => {
  assert.deepEqual([...parseCookies('a=1; b=two%20words')], [['a', '1'], ['b', 'two words']]);
});

test('base64 padding survives', () => {
  assert.equal(parseCookies('sid=YWJjZA==').get('sid'), 'YWJjZA==');
});
