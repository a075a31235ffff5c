'use strict';

const { TextBuffer } = require('./buffer.js');

class Editor {
  #buffer;
  #limit;
  #done = [];
  #undone = [];
  #depth = 0;
  #inRun = false;

  constructor(text = '', { historyLimit = 100 } = {}) {
    this.#buffer = new TextBuffer(text);
    this.#limit = historyLimit;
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
    this.selection = { start: clamp(Math.min(start, end)), end: clamp(Math.max(start, end)) };
    this.#inRun = false;
  }

  type(text) {
    const { start, end } = this.selection;
    this.#edit(start, end, text, start === end && /^\S$/u.test(text));
  }

  backspace() {
    const { start, end } = this.selection;
    this.#edit(start === end ? Math.max(0, start - 1) : start, end, '', false);
  }

  group(fn) {
    const before = this.#snapshot();
    this.#depth++;
    try {
      return fn();
    } catch (error) {
      this.#restore(before);
      throw error;
    } finally {
      this.#depth--;
      this.#record(before, false);
    }
  }

  undo() {
    return this.#travel(this.#done, this.#undone, 'before');
  }

  redo() {
    return this.#travel(this.#undone, this.#done, 'after');
  }

  #travel(from, to, side) {
    this.#inRun = false;
    const step = from.pop();
    if (!step) return false;
    to.push(step);
    this.#restore(step[side]);
    return true;
  }

  #edit(start, end, text, isKeystroke) {
    const before = this.#snapshot();
    this.#buffer.splice(start, end, text);
    this.selection = { start: start + text.length, end: start + text.length };
    this.#record(before, isKeystroke);
  }

  #record(before, isKeystroke) {
    if (this.#depth > 0) return;
    if (before.text !== this.text) {
      const run = isKeystroke && this.#inRun ? this.#done.pop() : undefined;
      this.#done.push({ before: run?.before ?? before, after: this.#snapshot() });
      if (this.#done.length > this.#limit) this.#done.shift();
      this.#undone = [];
    }
    this.#inRun = isKeystroke;
  }

  #snapshot() {
    return { text: this.text, selection: { ...this.selection } };
  }

  #restore({ text, selection }) {
    this.selection = { ...selection };
    this.#buffer.splice(0, this.text.length, text);
  }
}

module.exports = { Editor };
