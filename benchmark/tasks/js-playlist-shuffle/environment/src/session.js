'use strict';

const { Player } = require('./player.js');

function snapshot(player) {
  return JSON.stringify({ tracks: player.tracks(), position: player.queue.position });
}

function resume(text, shuffle) {
  const saved = JSON.parse(text);
  const player = new Player(saved.tracks, shuffle);
  player.queue.position = saved.position;
  return player;
}

module.exports = { snapshot, resume };
