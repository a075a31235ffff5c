'use strict';

const { TextBuffer } = require('./buffer.js');

class Editor {
  #buffer;

  constructor(text = '') {
    this.#buffer = new TextBuffer(text);
    this.selection = { start: text.length, end: text.length };
  }

  get text() {
    return this.#buffer.text;
  }

  onChange(listener) {
    this.#buffer.subscribe(listener);
  }

  select(start, end = start) {
    const clamp = (offset) => Math.max(0, Math.min(offset, this.text.length));
    this.selection.start = clamp(Math.min(start, end));
    this.selection.end = clamp(Math.max(start, end));
  }

  type(text) {
    const { start, end } = this.selection;
    this.#buffer.splice(start, end, text);
    this.select(start + text.length);
  }

  backspace() {
    const { start, end } = this.selection;
    const from = start === end ? Math.max(0, start - 1) : start;
    this.#buffer.splice(from, end, '');
    this.select(from);
  }
}

module.exports = { Editor };
