'use strict';

class Listeners {
  #all = [];

  add(listener) {
    this.#all.push(listener);
  }

  tell(event) {
    for (const listener of this.#all) listener(event);
  }
}

module.exports = { Listeners };
