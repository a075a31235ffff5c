'use strict';

const { Queue } = require('./queue.js');

/** Tracks are id strings. */
class Player {
  constructor(tracks, shuffle) {
    this.queue = new Queue(tracks);
    this.shuffle = shuffle;
  }

  tracks() {
    return this.queue.items.map(({ track }) => track);
  }

  setShuffle(on) {
    if (on) this.queue.shuffle(this.shuffle);
    else this.queue.unshuffle();
  }

  current() {
    return this.tracks()[this.queue.position] ?? null;
  }

  next() {
    this.queue.advance();
    return this.current();
  }

  add(track) {
    this.queue.append(track);
  }

  playNext(track) {
    this.queue.insertNext(track);
  }

  remove(index) {
    this.queue.remove(index);
  }
}

module.exports = { Player };
