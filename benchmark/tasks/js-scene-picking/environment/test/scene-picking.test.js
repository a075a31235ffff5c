const test = require('node:test');
const assert = require('node:assert/strict');
const { Scene } = require('../src/scene.js');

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
