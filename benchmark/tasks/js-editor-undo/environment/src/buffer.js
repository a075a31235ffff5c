'use strict';

class TextBuffer {
  #listeners = [];

  constructor(text) {
    this.text = text;
  }

  subscribe(listener) {
    this.#listeners.push(listener);
  }

  /** Listeners hear only of real changes. */
  splice(start, end, inserted) {
    const next = this.text.slice(0, start) + inserted + this.text.slice(end);
    if (next === this.text) return;
    this.text = next;
    for (const listener of this.#listeners) listener(next);
  }
}

module.exports = { TextBuffer };
