'use strict';

class QuotaError extends Error {}

/** Tracks the bytes that one account stores. A refused upload changes nothing. */
class Quota {
  constructor(limit) {
    this.limit = limit;
    this.used = 0;
    this.sizes = new Map();
  }

  get remaining() {
    return this.limit - this.used;
  }

  put(name, size) {
    if (!Number.isInteger(size) || size < 0) throw new RangeError(`bad size: ${size}`);
    const growth = size - (this.sizes.get(name) ?? 0);
    if (growth > this.remaining) throw new QuotaError(`no room for ${name}`);
    this.sizes.set(name, size);
    this.used += growth;
  }

  remove(name) {
    if (!this.sizes.has(name)) return false;
    this.used -= this.sizes.get(name);
    return this.sizes.delete(name);
  }
}

module.exports = { Quota, QuotaError };
