'use strict';

const { segmentsOf } = require('./path.js');

class Router {
  #paths = new Map();

  add(method, pattern, handler) {
    const key = segmentsOf(pattern).join('/');
    const methods = this.#paths.get(key) ?? new Map();
    if (methods.has(method.toUpperCase())) throw new Error(`duplicate route: ${method} ${pattern}`);
    this.#paths.set(key, methods.set(method.toUpperCase(), handler));
    return this;
  }

  /** The handlers for a path, by method. */
  find(segments) {
    return this.#paths.get(segments.join('/')) ?? new Map();
  }
}

module.exports = { Router };
