'use strict';

const { product } = require('./catalog.js');

class Cart {
  #quantities = new Map();

  add(sku, quantity = 1) {
    product(sku);
    this.#quantities.set(sku, (this.#quantities.get(sku) ?? 0) + quantity);
  }

  remove(sku) {
    this.#quantities.delete(sku);
  }

  lines() {
    return [...this.#quantities].map(([sku, quantity]) => {
      const { price, category } = product(sku);
      return { sku, category, amount: price * quantity };
    });
  }
}

module.exports = { Cart };
