'use strict';

const CELL = 100;
const cell = (value) => Math.floor(value / CELL);

function* keys({ x, y, width, height }) {
  for (let column = cell(x); column <= cell(x + width); column++) {
    for (let row = cell(y); row <= cell(y + height); row++) yield `${column},${row}`;
  }
}

class Grid {
  #cells = new Map();

  insert(node) {
    for (const key of keys(node.bounds())) {
      if (!this.#cells.has(key)) this.#cells.set(key, new Set());
      this.#cells.get(key).add(node);
    }
  }

  delete(node) {
    for (const key of keys(node.bounds())) this.#cells.get(key)?.delete(node);
  }

  near(x, y) {
    return [...(this.#cells.get(`${cell(x)},${cell(y)}`) ?? [])];
  }
}

module.exports = { Grid };
