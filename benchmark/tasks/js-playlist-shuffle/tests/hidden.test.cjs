const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Player } = require(path.resolve('src/player.js'));
const { snapshot, resume } = require(path.resolve('src/session.js'));

const reverse = (tracks) => tracks.reverse();
function shuffled(letters, skips = 0) {
  const player = new Player([...letters], reverse);
  player.setShuffle(true);
  for (let i = 0; i < skips; i++) player.next();
  return player;
}
const order = (player) => player.tracks().join('');

test('the upcoming tracks are shuffled', () => {
  assert.equal(order(shuffled('abcd')), 'adcb');
});

test('the listed order comes back', () => {
  const player = shuffled('abcd', 2);
  player.setShuffle(false);
  assert.deepEqual([order(player), player.current(), player.next()], ['abcd', 'c', 'd']);
});

test('equal tracks are separate entries in their own order', () => {
  const player = shuffled('axbxc', 2);
  player.setShuffle(true);
  assert.equal(order(player), 'acxbx');
  player.setShuffle(false);
  assert.deepEqual([player.current(), player.next()], ['x', 'b']);
});

test('additions go into both orders', () => {
  const player = shuffled('abcd', 2);
  player.playNext('n');
  player.add('z');
  assert.equal(order(player), 'adcnbz');
  player.setShuffle(false);
  assert.deepEqual([order(player), player.next()], ['abcndz', 'n']);
});

test('removal takes the right entry', () => {
  const player = shuffled('xbxcd', 1);
  player.remove(3);
  player.remove(1);
  assert.equal(player.current(), 'c');
  player.setShuffle(false);
  assert.deepEqual([order(player), player.current()], ['xbc', 'c']);
});

test('a queue that has run out', () => {
  const player = shuffled('abc', 5);
  player.setShuffle(false);
  assert.equal(player.current(), null);
  player.setShuffle(true);
  assert.equal(player.current(), null);
  player.playNext('n');
  assert.equal(player.current(), 'n');
  player.setShuffle(false);
  assert.equal(player.current(), 'n');
});

test('snapshots keep both orders', () => {
  const player = resume(snapshot(shuffled('xbxc', 2)), () => assert.fail('shuffled again'));
  player.setShuffle(true);
  assert.equal(order(player), 'xcxb');
  player.setShuffle(false);
  assert.deepEqual([order(player), player.next()], ['xbxc', 'c']);
});

test('old snapshots resume', () => {
  const player = resume('{"tracks":["a","b","c","d"],"position":1}', reverse);
  player.setShuffle(true);
  assert.deepEqual([order(player), player.current()], ['abdc', 'b']);
});
