'use strict';

class Queue {
  constructor(tracks = [], position = 0) {
    this.items = tracks.map((track) => ({ track }));
    this.listed = null;
    this.position = position;
  }

  append(track) {
    const entry = { track };
    this.items.push(entry);
    this.listed?.push(entry);
  }

  insertNext(track) {
    const current = this.items[this.position];
    if (!current) return this.append(track);
    const entry = { track };
    for (const order of [this.items, this.listed]) order?.splice(order.indexOf(current) + 1, 0, entry);
  }

  shuffle(reorder) {
    if (this.listed) return;
    const rest = this.items.slice(this.position + 1);
    const take = (track) => rest.splice(rest.findIndex((entry) => entry.track === track), 1)[0];
    const shuffled = reorder(rest.map(({ track }) => track)).map(take);
    this.listed = this.items;
    this.items = [...this.items.slice(0, this.position + 1), ...shuffled];
  }

  unshuffle() {
    if (!this.listed) return;
    const current = this.items[this.position];
    if (current) this.position = this.listed.indexOf(current);
    this.items = this.listed;
    this.listed = null;
  }

  remove(index) {
    if (!(index in this.items)) throw new RangeError(`no entry ${index}`);
    const [entry] = this.items.splice(index, 1);
    this.listed?.splice(this.listed.indexOf(entry), 1);
    if (index < this.position) this.position--;
  }

  advance() {
    this.position = Math.min(this.position + 1, this.items.length);
  }
}

module.exports = { Queue };
