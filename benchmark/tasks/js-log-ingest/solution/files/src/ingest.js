'use strict';

const { isAlert } = require('./alerts.js');
const { EntryParser } = require('./entries.js');
const { LineSplitter } = require('./lines.js');

class Ingester {
  #splitter = new LineSplitter();
  #parser = new EntryParser();
  #entries = [];

  write(chunk) {
    this.#entries.push(...this.#parser.write(this.#splitter.write(chunk)));
  }

  end() {
    this.#entries.push(...this.#parser.write(this.#splitter.end()));
    this.#entries.push(...this.#parser.end());
    return {
      entries: this.#entries,
      alerts: this.#entries.filter(isAlert).length,
      malformed: this.#parser.malformed,
    };
  }
}

module.exports = { Ingester };
