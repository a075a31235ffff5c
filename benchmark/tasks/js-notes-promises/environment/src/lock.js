'use strict';

class Locks {
  #queues = new Map();

  /** The number of keys that have work running or waiting. */
  get busy() {
    return this.#queues.size;
  }

  run(key, task, callback) {
    const start = () => task((error, result) => {
      const queue = this.#queues.get(key);
      if (queue.length === 0) this.#queues.delete(key);
      else queue.shift()();
      callback(error, result);
    });
    if (this.#queues.has(key)) {
      this.#queues.get(key).push(start);
    } else {
      this.#queues.set(key, []);
      start();
    }
  }
}

module.exports = { Locks };
