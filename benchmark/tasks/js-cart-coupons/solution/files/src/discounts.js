'use strict';

const { sum } = require('./charges.js');

function spread(discount, lines) {
  const whole = sum(lines);
  const shares = lines.map((line) => ({
    line,
    amount: Math.floor((discount * line.amount) / whole),
    remainder: (discount * line.amount) % whole,
  }));
  const leftover = discount - sum(shares);
  shares.sort((a, b) => b.remainder - a.remainder);
  shares.forEach((share, rank) => {
    share.line.amount -= share.amount + (rank < leftover ? 1 : 0);
  });
}

function applyCoupons(original, coupons) {
  const lines = original.map((line) => ({ ...line }));
  const codes = [];
  for (const kind of ['percent', 'fixed']) {
    for (const coupon of coupons.filter((entry) => entry.kind === kind)) {
      const covers = ({ category }) => category !== 'gift-cards' && category === (coupon.category ?? category);
      if (sum(original.filter(covers)) < (coupon.minSpend ?? 0)) continue;
      const covered = lines.filter(covers);
      const left = sum(covered);
      const discount = kind === 'percent' ? Math.round((left * coupon.value) / 100) : Math.min(left, coupon.value);
      if (discount === 0) continue;
      spread(discount, covered);
      codes.push(coupon.code);
    }
  }
  return { lines, codes };
}

module.exports = { applyCoupons };
