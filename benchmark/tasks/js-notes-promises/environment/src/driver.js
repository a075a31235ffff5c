'use strict';

class MemoryDriver {
  constructor() {
    this.rows = new Map();
  }

  get(key, callback) {
    setImmediate(() => {
      if (this.rows.has(key)) callback(null, this.rows.get(key));
      else callback(Object.assign(new Error(`no such key: ${key}`), { code: 'NOT_FOUND' }));
    });
  }

  put(key, value, callback) {
    setImmediate(() => {
      this.rows.set(key, value);
      callback(null);
    });
  }
}

module.exports = { MemoryDriver };
