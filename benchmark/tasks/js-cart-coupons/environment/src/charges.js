'use strict';

const TAX_PERCENT = { books: 7, home: 19, 'gift-cards': 0 };
const FREE_SHIPPING_FROM = 5000;
const SHIPPING = 495;

const sum = (lines) => lines.reduce((total, line) => total + line.amount, 0);

/** Tax is rounded line by line. */
function taxFor(lines) {
  return lines.reduce((total, line) => total + Math.round((line.amount * TAX_PERCENT[line.category]) / 100), 0);
}

/** Gift cards go by email, so they neither need shipping nor earn it. */
function shippingFor(lines) {
  const parcels = lines.filter((line) => line.category !== 'gift-cards');
  return parcels.length === 0 || sum(parcels) >= FREE_SHIPPING_FROM ? 0 : SHIPPING;
}

module.exports = { sum, taxFor, shippingFor };
