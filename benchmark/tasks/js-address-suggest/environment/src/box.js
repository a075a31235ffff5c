'use strict';

const { rank } = require('./rank.js');

class AddressBox {
  state = { suggestions: [], loading: false, error: null };
  pinned = new Set();

  constructor(source, country) {
    this.source = source;
    this.country = country;
  }

  async type(text) {
    if (text.trim() === '') {
      this.state.suggestions = [];
      return;
    }
    this.text = text;
    this.state.loading = true;
    try {
      const addresses = await this.source(text, this.country);
      if (this.text === text) this.state.suggestions = rank(addresses, this.pinned);
    } catch (error) {
      this.state.error = error.message;
    } finally {
      this.state.loading = false;
    }
  }
}

module.exports = { AddressBox };
