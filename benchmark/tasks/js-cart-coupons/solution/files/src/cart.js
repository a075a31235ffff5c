'use strict';

const { COUPONS, product } = require('./catalog.js');

class Cart {
  #quantities = new Map();
  #coupons = new Set();

  applyCoupon(code) {
    const wanted = code.trim().toUpperCase();
    const coupon = COUPONS.find((entry) => entry.code.toUpperCase() === wanted);
    if (!coupon) throw new Error('unknown coupon');
    this.#coupons.add(coupon);
  }

  coupons() {
    return [...this.#coupons];
  }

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
