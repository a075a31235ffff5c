'use strict';

const { sum, taxFor, shippingFor } = require('./charges.js');

function checkout(cart) {
  const lines = cart.lines();
  const subtotal = sum(lines);
  const tax = taxFor(lines);
  const shipping = shippingFor(lines);
  return { subtotal, tax, shipping, total: subtotal + tax + shipping };
}

module.exports = { checkout };
