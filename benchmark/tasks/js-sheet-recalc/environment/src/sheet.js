'use strict';

const { parse } = require('./formula.js');
const { Graph } = require('./graph.js');
const { normalize } = require('./refs.js');

class Sheet {
  #formulas = new Map();
  #values = new Map();
  #visiting = new Set();
  #graph = new Graph();
  evaluations = 0;

  set(ref, input) {
    const cell = normalize(ref);
    const formula = parse(input);
    this.#formulas.set(cell, formula);
    this.#graph.setInputs(cell, formula.refs);
    for (const stale of this.#graph.affectedBy(cell)) this.#values.delete(stale);
  }

  clear(ref) {
    const cell = normalize(ref);
    this.#formulas.delete(cell);
    this.#graph.setInputs(cell, []);
    this.#values.delete(cell);
  }

  /** An empty cell counts as 0. */
  get(ref) {
    const cell = normalize(ref);
    if (this.#values.has(cell)) return this.#values.get(cell);
    const formula = this.#formulas.get(cell);
    if (!formula) return 0;
    if (this.#visiting.has(cell)) throw new Error(`circular reference at ${cell}`);
    this.#visiting.add(cell);
    this.evaluations++;
    const value = formula.refs.reduce((total, input) => total + this.get(input), formula.constant);
    this.#visiting.delete(cell);
    this.#values.set(cell, value);
    return value;
  }
}

module.exports = { Sheet };
