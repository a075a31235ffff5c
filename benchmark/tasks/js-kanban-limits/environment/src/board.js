'use strict';

const { Listeners } = require('./events.js');

class Board {
  #columns;
  #listeners = new Listeners();

  constructor(columns) {
    this.#columns = columns.map(({ name }) => ({ name, cards: [] }));
  }

  subscribe(listener) {
    this.#listeners.add(listener);
  }

  names() {
    return this.#columns.map(({ name }) => name);
  }

  cards(name) {
    return this.#column(name).cards.map((card) => ({ ...card }));
  }

  add(name, id, points = 1) {
    this.#column(name).cards.push({ id, points, archived: false });
    this.#listeners.tell({ type: 'added', id });
  }

  move(id, to) {
    const { column, card } = this.#find(id);
    column.cards.splice(column.cards.indexOf(card), 1);
    this.#column(to).cards.push(card);
    this.#listeners.tell({ type: 'moved', id, from: column.name, to });
  }

  estimate(id, points) {
    this.#update(id, { points });
  }

  archive(id) {
    this.#update(id, { archived: true });
  }

  restore(id) {
    this.#update(id, { archived: false });
  }

  #update(id, fields) {
    Object.assign(this.#find(id).card, fields);
    this.#listeners.tell({ type: 'updated', id });
  }

  #column(name) {
    const column = this.#columns.find((each) => each.name === name);
    if (!column) throw new Error(`no column ${name}`);
    return column;
  }

  #find(id) {
    for (const column of this.#columns) {
      const card = column.cards.find((each) => each.id === id);
      if (card) return { column, card };
    }
    throw new Error(`no card ${id}`);
  }
}

module.exports = { Board };
