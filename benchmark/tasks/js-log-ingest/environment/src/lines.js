'use strict';

class LineSplitter {
  #rest = '';

  /** Takes a Buffer and returns the lines that it completes. */
  write(chunk) {
    const lines = chunk.toString('utf8').split(/\r?\n/);
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop();
    return lines;
  }

  end() {
    return this.#rest === '' ? [] : [this.#rest];
  }
}

module.exports = { LineSplitter };
