'use strict';

const { Grid } = require('./grid.js');
const { Node } = require('./node.js');
const { topmost } = require('./order.js');

class Scene {
  #grid = new Grid();
  #nodes = new Map([['root', new Node('root', { x: 0, y: 0, width: 0, height: 0 })]]);

  add(id, box, parent = 'root') {
    const node = new Node(id, box);
    node.attach(this.#nodes.get(parent));
    this.#nodes.set(id, node);
    this.#grid.insert(node);
  }

  move(id, x, y) {
    const node = this.#nodes.get(id);
    node.place(x, y);
    for (const each of node.family()) this.#grid.delete(each);
    for (const each of node.family()) this.#grid.insert(each);
  }

  reparent(id, parent) {
    const node = this.#nodes.get(id);
    const target = this.#nodes.get(parent);
    const { x, y } = node.bounds();
    node.attach(target);
    node.place(x - target.x, y - target.y);
  }

  remove(id) {
    const node = this.#nodes.get(id);
    for (const each of node.family()) {
      this.#grid.delete(each);
      this.#nodes.delete(each.id);
    }
    node.attach(null);
  }

  pick(x, y) {
    const hits = this.#grid.near(x, y).filter((node) => {
      const box = node.bounds();
      return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
    });
    return topmost(hits)?.id ?? null;
  }
}

module.exports = { Scene };
