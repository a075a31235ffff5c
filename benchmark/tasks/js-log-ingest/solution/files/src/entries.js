'use strict';

const HEADER = /^(DEBUG|INFO|WARN|ERROR) (.*)$/;

class EntryParser {
  #open = null;
  malformed = 0;

  /** Takes lines and returns the entries that are complete. */
  write(lines) {
    const entries = [];
    for (const line of lines) {
      if (line === '') continue;
      if (/^[ \t]/.test(line)) {
        if (this.#open) this.#open.detail.push(line.trimStart());
        else this.malformed++;
        continue;
      }
      entries.push(...this.end());
      const header = HEADER.exec(line);
      if (!header) {
        this.malformed++;
        continue;
      }
      this.#open = { level: header[1], message: header[2], detail: [] };
    }
    return entries;
  }

  end() {
    const entries = this.#open ? [this.#open] : [];
    this.#open = null;
    return entries;
  }
}

module.exports = { EntryParser };
