const test = require('node:test');
const assert = require('node:assert/strict');
const { Sheet } = require('../src/sheet.js');

function sheetOf(cells) {
  const sheet = new Sheet();
  for (const [ref, input] of Object.entries(cells)) sheet.set(ref, input);
  return sheet;
}

test('an edit reaches a total', () => {
  const sheet = sheetOf({ A1: 1, B1: '=A1 + 1', C1: '=A1 + 2' });
  assert.equal(sheet.get('C1'), 3);
  sheet.set('B1', 0);
  sheet.set('A1', 10);
  assert.equal(sheet.get('C1'), 12);
});

test('a long column', () => {
  assert.equal(sheetOf({ A2: 1, A10: 2, B1: '=SUM(A2:A10)' }).get('B1'), 3);
});
