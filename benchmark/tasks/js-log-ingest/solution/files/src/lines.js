'use strict';

const { StringDecoder } = require('node:string_decoder');

class LineSplitter {
  #decoder = new StringDecoder('utf8');
  #rest = '';

  /** Takes a Buffer and returns the lines that it completes. */
  write(chunk) {
    const lines = (this.#rest + this.#decoder.write(chunk)).split(/\r?\n/);
    this.#rest = lines.pop();
    return lines;
  }

  end() {
    const last = this.#rest + this.#decoder.end();
    return last === '' ? [] : [last];
  }
}

module.exports = { LineSplitter };
