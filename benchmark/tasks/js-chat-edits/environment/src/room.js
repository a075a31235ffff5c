'use strict';

const { Badge } = require('./badge.js');
const { Timeline } = require('./timeline.js');

class Room {
  #timeline = new Timeline();
  #badge;

  constructor(user) {
    this.#badge = new Badge(user);
  }

  /**
   * { type: 'message', id, seq, author, text, replyTo? } is a new message; seq counts from 1.
   * { type: 'read', seq } says that the user has read everything up to and including seq.
   */
  receive(event) {
    if (event.type === 'message') {
      this.#timeline.add(event);
      this.#badge.note(event);
    } else if (event.type === 'read') {
      this.#badge.read(event.seq);
    }
  }

  messages() {
    return this.#timeline.list().map(({ id, author, text, quote }) => ({ id, author, text, quote, edited: false, deleted: false }));
  }

  badge() {
    return this.#badge.counts();
  }
}

module.exports = { Room };
