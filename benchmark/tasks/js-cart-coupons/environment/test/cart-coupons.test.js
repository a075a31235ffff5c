const test = require('node:test');
const assert = require('node:assert/strict');
const { Cart } = require('../src/cart.js');
const { checkout } = require('../src/checkout.js');

function cartOf(skus, codes = []) {
  const cart = new Cart();
  for (const sku of skus) cart.add(sku);
  for (const code of codes) cart.applyCoupon(code);
  return cart;
}
const receipt = (skus, codes) => checkout(cartOf(skus, codes));

test('no coupons', () => {
  assert.deepEqual(receipt(['lamp']), { subtotal: 4000, discount: 0, coupons: [], tax: 760, shipping: 495, total: 5255 });
});

test('a percent coupon', () => {
  assert.deepEqual(receipt(['lamp'], ['TEN']), { subtotal: 4000, discount: 400, coupons: ['TEN'], tax: 684, shipping: 495, total: 4779 });
});

test('an unknown coupon', () => {
  assert.throws(() => cartOf([], ['NOPE']), /unknown coupon/);
});
