'use strict';

const { postCard } = require('./cards.js');

async function buildFeed(db, ids, viewer) {
  const feed = [];
  for (const id of ids) {
    const card = await postCard(db, id, viewer);
    if (card) feed.push(card);
  }
  return feed;
}

module.exports = { buildFeed };
