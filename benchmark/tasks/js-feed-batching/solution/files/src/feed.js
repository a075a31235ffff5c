'use strict';

const { postCards } = require('./cards.js');

function buildFeed(db, ids, viewer) {
  return postCards(db, ids, viewer);
}

module.exports = { buildFeed };
