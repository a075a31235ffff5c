'use strict';

class Node {
  parent = null;
  children = [];
  #bounds = null;

  constructor(id, { x, y, width, height }) {
    Object.assign(this, { id, x, y, width, height });
  }

  bounds() {
    const origin = this.parent?.bounds() ?? { x: 0, y: 0 };
    this.#bounds ??= { x: origin.x + this.x, y: origin.y + this.y, width: this.width, height: this.height };
    return this.#bounds;
  }

  place(x, y) {
    Object.assign(this, { x, y });
    for (const each of this.family()) each.#bounds = null;
  }

  attach(parent) {
    this.parent?.children.splice(this.parent.children.indexOf(this), 1);
    this.parent = parent;
    parent?.children.push(this);
  }

  family() {
    return [this, ...this.children.flatMap((child) => child.family())];
  }

  path() {
    return this.parent ? [...this.parent.path(), this.parent.children.indexOf(this)] : [];
  }
}

module.exports = { Node };
