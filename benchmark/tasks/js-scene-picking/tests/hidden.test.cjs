const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Scene } = require(path.resolve('src/scene.js'));

const box = (x, y, width = 10, height = width) => ({ x, y, width, height });

test('the far corner of a shape', () => {
  const scene = new Scene();
  scene.add('a', box(90, 90, 30));
  assert.deepEqual([scene.pick(110, 110), scene.pick(120, 110)], ['a', null]);
});

test('a child moves with its parent', () => {
  const scene = new Scene();
  scene.add('a', box(0, 0));
  scene.add('b', box(20, 20), 'a');
  scene.move('a', 300, 0);
  assert.equal(scene.pick(325, 25), 'b');
});

test('negative and fractional coordinates', () => {
  const scene = new Scene();
  scene.add('a', box(-150.5, -20, 251, 120.25));
  for (const x of [-150.5, -100, -0.5, 0, 100.25]) for (const y of [-20, 0, 100.125]) assert.equal(scene.pick(x, y), 'a');
  assert.equal(scene.pick(100.5, 0), null);
});

test('deep families move and go together', () => {
  const scene = new Scene();
  scene.add('a', box(0, 0));
  for (const [id, parent] of ['ba', 'cb', 'dc']) scene.add(id, box(100, 0), parent);
  scene.move('a', 0, 500);
  assert.deepEqual([scene.pick(305, 505), scene.pick(305, 5)], ['d', null]);
  scene.remove('a');
  for (const x of [5, 105, 205, 305]) assert.deepEqual([scene.pick(x, 5), scene.pick(x, 505)], [null, null]);
});

test('a dragged and deleted shape leaves nothing behind', () => {
  const scene = new Scene();
  scene.add('a', box(0, 0));
  scene.move('a', 500, 0);
  scene.move('a', 0, 0);
  scene.remove('a');
  assert.deepEqual([scene.pick(5, 5), scene.pick(505, 5)], [null, null]);
});

test('regrouping into a nested shape', () => {
  const scene = new Scene();
  scene.add('a', box(200, 200));
  scene.add('b', box(50, 50), 'a');
  scene.add('c', box(0, 0));
  scene.reparent('c', 'b');
  assert.equal(scene.pick(5, 5), 'c');
  scene.move('a', 400, 200);
  assert.equal(scene.pick(205, 5), 'c');
});

test('drawing order with many siblings', () => {
  const scene = new Scene();
  for (let i = 0; i < 12; i++) scene.add(`s${i}`, box(0, 0));
  scene.add('under', box(0, 0), 's9');
  assert.equal(scene.pick(1, 1), 's11');
  scene.reparent('s0', 's11');
  scene.move('s11', 0, 0);
  assert.equal(scene.pick(1, 1), 's0');
});
