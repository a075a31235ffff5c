'use strict';

const { applyHunks, follow } = require('./patch.js');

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
  }

  push(hunks) {
    this.#lines = applyHunks(this.#lines, hunks);
    for (const comment of this.#comments.filter(({ outdated }) => !outdated)) {
      const kept = Array.from({ length: comment.to - comment.from + 1 }, (_, i) => follow(comment.from + i, hunks)).filter(Boolean);
      comment.from = kept[0] ?? null;
      comment.to = kept.at(-1) ?? null;
      comment.outdated = kept.length === 0;
      if (!comment.outdated) comment.excerpt = this.#lines.slice(comment.from - 1, comment.to).join('\n');
    }
  }

  comments() {
    return this.#comments.map((comment) => ({ ...comment })).sort((a, b) => a.outdated - b.outdated || a.from - b.from);
  }
}

module.exports = { Review };
