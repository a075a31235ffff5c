'use strict';

const { sum, taxFor, shippingFor } = require('./charges.js');
const { applyCoupons } = require('./discounts.js');

function checkout(cart) {
  const subtotal = sum(cart.lines());
  const { lines, codes } = applyCoupons(cart.lines(), cart.coupons());
  const discount = subtotal - sum(lines);
  const tax = taxFor(lines);
  const shipping = shippingFor(lines);
  return { subtotal, discount, coupons: codes, tax, shipping, total: subtotal - discount + tax + shipping };
}

module.exports = { checkout };
