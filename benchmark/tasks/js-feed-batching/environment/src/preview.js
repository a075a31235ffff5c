'use strict';

const { postCard } = require('./cards.js');

async function postPreview(db, id, viewer) {
  const card = await postCard(db, id, viewer, true);
  return card ? `${card.author.name}: ${card.text}` : 'unavailable';
}

module.exports = { postPreview };
