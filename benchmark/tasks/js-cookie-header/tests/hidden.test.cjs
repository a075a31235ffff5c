const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { parseCookies, serializeCookie } = require(path.resolve('src/cookies.js'));

test('plain cookies', () => {
  assert.deepEqual([...parseCookies('a=1; b=two%20words')], [['a', '1'], ['b', 'two words']]);
});

test('base64 padding survives', () => {
  assert.equal(parseCookies('sid=YWJjZA==').get('sid'), 'YWJjZA==');
});

test('equals signs anywhere in a value survive', () => {
  assert.equal(parseCookies('q="a=b=c"').get('q'), 'a=b=c');
});

test('a value that cannot be decoded is kept', () => {
  assert.deepEqual([...parseCookies('off=50%; x=%E0%A4; ok=%41')], [['off', '50%'], ['x', '%E0%A4'], ['ok', 'A']]);
});

test('the first value wins and junk is skipped', () => {
  assert.deepEqual([...parseCookies('a=; flag; =x; a=2')], [['a', '']]);
});

test('serializing', () => {
  assert.equal(serializeCookie('a', 'b c', { maxAge: 0 }), 'a=b%20c; Max-Age=0; Secure');
});
