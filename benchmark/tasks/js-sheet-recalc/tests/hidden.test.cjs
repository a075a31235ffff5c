const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Sheet } = require(path.resolve('src/sheet.js'));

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

test('corners can come in any order', () => {
  assert.equal(sheetOf({ A9: 1, B10: 2, A11: 4, B12: 8, D1: '=sum(b9:a11)', D2: '=SUM(A11:B9) + D1' }).get('D2'), 14);
});

test('lower-case references are tracked', () => {
  const sheet = sheetOf({ A1: 1, B1: '=a1 + a1', C1: '=b1' });
  assert.equal(sheet.get('C1'), 2);
  sheet.set('A1', 5);
  assert.equal(sheet.get('C1'), 10);
  sheet.set('B1', 1);
  assert.equal(sheet.get('C1'), 1);
});

test('clearing and refilling a cell reaches its readers', () => {
  const sheet = sheetOf({ A1: 1, A2: 2, B1: '=SUM(A1:A2)', C1: '=B1' });
  assert.equal(sheet.get('C1'), 3);
  sheet.clear('a2');
  assert.equal(sheet.get('C1'), 1);
  sheet.set('A2', 7);
  assert.equal(sheet.get('C1'), 8);
});

test('a corrected cycle recovers', () => {
  const sheet = sheetOf({ A1: '=B1', B1: '=A1', C1: '=A1 + 1' });
  assert.throws(() => sheet.get('C1'), /circular reference at A1/);
  assert.throws(() => sheet.get('B1'), /circular reference at B1/);
  sheet.set('B1', 4);
  assert.equal(sheet.get('C1'), 5);
});

test('unrelated cells and former readers stay cached', () => {
  const sheet = sheetOf({ A1: 1, A2: 2, B1: '=A1' });
  sheet.set('B1', '=A2');
  assert.equal(sheet.get('B1'), 2);
  const before = sheet.evaluations;
  assert.ok(before > 0);
  sheet.set('A1', 9);
  sheet.clear('A1');
  assert.equal(sheet.get('B1'), 2);
  assert.equal(sheet.evaluations, before);
});
