'use strict';

const { Player } = require('./player.js');

function snapshot(player) {
  const { items, listed, position } = player.queue;
  return JSON.stringify({ tracks: player.tracks(), position, listed: listed?.map((entry) => items.indexOf(entry)) });
}

function resume(text, shuffle) {
  const saved = JSON.parse(text);
  const player = new Player(saved.tracks, shuffle);
  player.queue.position = saved.position;
  player.queue.listed = saved.listed?.map((index) => player.queue.items[index]) ?? null;
  return player;
}

module.exports = { snapshot, resume };
