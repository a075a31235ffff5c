'use strict';

const { Queue } = require('./queue.js');

/** Tracks are id strings. */
class Player {
  constructor(tracks, shuffle) {
    this.queue = new Queue(tracks);
    this.shuffle = shuffle;
  }

  tracks() {
    return [...this.queue.items];
  }

  current() {
    return this.tracks()[this.queue.position] ?? null;
  }

  next() {
    this.queue.advance();
    return this.current();
  }

  add(track) {
    this.queue.insert(this.queue.items.length, track);
  }

  playNext(track) {
    this.queue.insert(this.queue.position + 1, track);
  }

  remove(index) {
    this.queue.remove(index);
  }
}

module.exports = { Player };
