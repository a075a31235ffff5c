const test = require('node:test');
const assert = require('node:assert/strict');
const { Player } = require('../src/player.js');
const { snapshot, resume } = require('../src/session.js');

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
