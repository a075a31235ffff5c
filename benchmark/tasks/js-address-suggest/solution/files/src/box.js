'use strict';

const { rank } = require('./rank.js');

class AddressBox {
  state = { suggestions: [], loading: false, error: null };
  pinned = new Set();
  #turn = 0;

  constructor(source, country) {
    this.source = source;
    this.country = country;
  }

  async type(text) {
    const turn = ++this.#turn;
    const result = { suggestions: [], loading: false, error: null };
    if (text.trim() !== '') {
      Object.assign(this.state, { loading: true, error: null });
      try {
        result.suggestions = rank(await this.source(text, this.country), this.pinned);
      } catch (error) {
        result.error = error.message;
      }
    }
    if (turn === this.#turn) Object.assign(this.state, result);
  }
}

module.exports = { AddressBox };
