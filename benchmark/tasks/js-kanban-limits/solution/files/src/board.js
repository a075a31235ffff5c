'use strict';

const { Listeners } = require('./events.js');

class LimitError extends Error {
  constructor(column) {
    super(`${column} would be over its limit`);
    this.column = column;
  }
}

const loadOf = ({ cards }) => cards.reduce((sum, card) => sum + (card.archived ? 0 : card.points), 0);

class Board {
  #columns;
  #listeners = new Listeners();

  constructor(columns) {
    this.#columns = columns.map(({ name, limit = null }) => ({ name, limit, cards: [] }));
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
    this.#change(() => this.#column(name).cards.push({ id, points, archived: false }));
    this.#listeners.tell({ type: 'added', id });
  }

  limit(name) {
    return this.#column(name).limit;
  }

  setLimit(name, limit) {
    this.#column(name).limit = limit;
  }

  move(id, to) {
    this.moveAll([{ id, to }]);
  }

  moveAll(moves) {
    const events = this.#change(() => moves.map(({ id, to }) => this.#move(id, to)));
    for (const event of events) this.#listeners.tell(event);
  }

  #change(action) {
    const before = structuredClone(this.#columns);
    try {
      const result = action();
      this.#columns.forEach((column, at) => {
        if (column.limit !== null && loadOf(column) > Math.max(column.limit, loadOf(before[at]))) throw new LimitError(column.name);
      });
      return result;
    } catch (error) {
      this.#columns = before;
      throw error;
    }
  }

  #move(id, to) {
    const { column, card } = this.#find(id);
    column.cards.splice(column.cards.indexOf(card), 1);
    this.#column(to).cards.push(card);
    return { type: 'moved', id, from: column.name, to };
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
    this.#change(() => Object.assign(this.#find(id).card, fields));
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

module.exports = { Board, LimitError };
