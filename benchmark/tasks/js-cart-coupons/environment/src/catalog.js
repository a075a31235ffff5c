'use strict';

// All amounts are whole cents.
const PRODUCTS = {
  novel: { price: 1299, category: 'books' },
  atlas: { price: 3500, category: 'books' },
  mug: { price: 850, category: 'home' },
  lamp: { price: 4000, category: 'home' },
  gift25: { price: 2500, category: 'gift-cards' },
};

const COUPONS = [
  { code: 'TEN', kind: 'percent', value: 10 },
  { code: 'Books35', kind: 'percent', value: 35, category: 'books' },
  { code: 'FIVER', kind: 'fixed', value: 500, minSpend: 4000 },
  { code: 'HOME20', kind: 'fixed', value: 2000, category: 'home' },
];

function product(sku) {
  if (!Object.hasOwn(PRODUCTS, sku)) throw new Error('unknown product');
  return PRODUCTS[sku];
}

module.exports = { COUPONS, product };
