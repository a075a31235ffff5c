'use strict';

class Graph {
  #inputs = new Map();
  #readers = new Map();

  setInputs(cell, inputs) {
    for (const input of this.#inputs.get(cell) ?? []) this.#readers.get(input).delete(cell);
    this.#inputs.set(cell, inputs);
    for (const input of inputs) {
      if (!this.#readers.has(input)) this.#readers.set(input, new Set());
      this.#readers.get(input).add(cell);
    }
  }

  /** The cell and everything that reads it, directly or not. */
  affectedBy(cell) {
    const found = new Set([cell]);
    for (const current of found) {
      for (const reader of this.#readers.get(current) ?? []) found.add(reader);
    }
    return found;
  }
}

module.exports = { Graph };
