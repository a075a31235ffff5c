'use strict';

class Timeline {
  #messages = new Map();

  add(message) {
    const quote = this.#messages.get(message.replyTo)?.text ?? null;
    this.#messages.set(message.id, { ...message, quote });
  }

  list() {
    return [...this.#messages.values()].sort((a, b) => a.seq - b.seq);
  }
}

module.exports = { Timeline };
