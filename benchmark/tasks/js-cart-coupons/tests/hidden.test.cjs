const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Cart } = require(path.resolve('src/cart.js'));
const { checkout } = require(path.resolve('src/checkout.js'));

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

test('codes are normalised and count once', () => {
  const { discount, coupons } = receipt(['atlas', 'mug'], [' books35 ', 'BOOKS35']);
  assert.deepEqual([discount, coupons], [1225, ['Books35']]);
});

test('percent goes first, and the minimum spend ignores discounts', () => {
  const { discount, coupons } = receipt(['lamp'], ['FIVER', 'TEN']);
  assert.deepEqual([discount, coupons], [900, ['TEN', 'FIVER']]);
});

test('percent coupons compound in the order applied', () => {
  const { discount, coupons } = receipt(['atlas'], ['Books35', 'TEN']);
  assert.deepEqual([discount, coupons], [1453, ['Books35', 'TEN']]);
});

test('gift cards are not covered', () => {
  const { discount, coupons } = receipt(['gift25', 'atlas'], ['FIVER', 'TEN']);
  assert.deepEqual([discount, coupons], [350, ['TEN']]);
  assert.deepEqual(receipt(['gift25'], ['TEN', 'HOME20']), { subtotal: 2500, discount: 0, coupons: [], tax: 0, shipping: 0, total: 2500 });
});

test('a fixed coupon stops at zero', () => {
  assert.deepEqual(receipt(['mug'], ['HOME20', 'TEN']), { subtotal: 850, discount: 850, coupons: ['TEN', 'HOME20'], tax: 0, shipping: 495, total: 495 });
});

test('the minimum spend is decided at each checkout', () => {
  const cart = cartOf(['mug'], ['FIVER']);
  assert.equal(checkout(cart).discount, 0);
  cart.add('lamp');
  assert.equal(checkout(cart).discount, 500);
  assert.equal(checkout(cart).discount, 500);
  cart.remove('lamp');
  assert.deepEqual(checkout(cart).coupons, []);
});

test('a discount can lose free shipping', () => {
  assert.equal(receipt(['lamp', 'novel']).shipping, 0);
  assert.equal(receipt(['lamp', 'novel'], ['TEN']).shipping, 495);
});

test('a discount is spread before tax', () => {
  // The shares are 115, 310 and 75.
  assert.deepEqual(receipt(['novel', 'atlas', 'mug'], ['FIVER']), { subtotal: 5649, discount: 500, coupons: ['FIVER'], tax: 453, shipping: 0, total: 5602 });
});

test('a percentage is rounded once, on the sum', () => {
  const cart = cartOf(['mug'], ['Books35', 'TEN']);
  cart.add('novel', 10);
  assert.equal(checkout(cart).discount, 4547 + 929);
});
