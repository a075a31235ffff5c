'use strict';

const { applyHunks } = require('./patch.js');

class Review {
  #lines;
  #comments = [];

  constructor(lines) {
    this.#lines = [...lines];
  }

  lines() {
    return [...this.#lines];
  }

  comment(from, to, text) {
    this.#comments.push({ from, to, text, excerpt: this.#lines.slice(from - 1, to).join('\n'), outdated: false });
    this.#comments.sort((a, b) => a.from - b.from);
  }

  push(hunks) {
    this.#lines = applyHunks(this.#lines, hunks);
  }

  comments() {
    return this.#comments.map((comment) => ({ ...comment }));
  }
}

module.exports = { Review };
