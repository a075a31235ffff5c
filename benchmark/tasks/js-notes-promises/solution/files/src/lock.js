'use strict';

class Locks {
  #queues = new Map();

  /** The number of keys that have work running or waiting. */
  get busy() {
    return this.#queues.size;
  }

  async run(key, task) {
    if (this.#queues.has(key)) await new Promise((resolve) => this.#queues.get(key).push(resolve));
    else this.#queues.set(key, []);
    try {
      return await task();
    } finally {
      const queue = this.#queues.get(key);
      if (queue.length === 0) this.#queues.delete(key);
      else queue.shift()();
    }
  }
}

module.exports = { Locks };
