'use strict';

const { Board } = require('./board.js');

function save(board) {
  return JSON.stringify(board.names().map((name) => ({ name, limit: board.limit(name), cards: board.cards(name) })));
}

function load(text) {
  const columns = JSON.parse(text);
  const board = new Board(columns.map(({ name }) => ({ name })));
  for (const { name, cards } of columns) {
    for (const card of cards) {
      board.add(name, card.id, card.points);
      if (card.archived) board.archive(card.id);
    }
  }
  for (const { name, limit = null } of columns) board.setLimit(name, limit);
  return board;
}

module.exports = { save, load };
