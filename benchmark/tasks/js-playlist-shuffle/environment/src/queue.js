'use strict';

class Queue {
  constructor(tracks = [], position = 0) {
    this.items = [...tracks];
    this.position = position;
  }

  insert(index, track) {
    this.items.splice(index, 0, track);
  }

  remove(index) {
    if (!(index in this.items)) throw new RangeError(`no entry ${index}`);
    this.items.splice(index, 1);
    if (index < this.position) this.position--;
  }

  advance() {
    this.position = Math.min(this.position + 1, this.items.length);
  }
}

module.exports = { Queue };
