'use strict';

class Timeline {
  #messages = new Map();
  #edits = new Map();
  #deleted = new Set();

  add(message) {
    this.#messages.set(message.id, message);
  }

  edit(edit) {
    if (edit.rev > (this.#edits.get(edit.id)?.rev ?? 0)) this.#edits.set(edit.id, edit);
  }

  delete(id) {
    this.#deleted.add(id);
  }

  #text(id) {
    if (!this.#messages.has(id) || this.#deleted.has(id)) return null;
    return (this.#edits.get(id) ?? this.#messages.get(id)).text;
  }

  list() {
    const all = [...this.#messages.values()].map((message) => {
      const deleted = this.#deleted.has(message.id);
      const edited = !deleted && this.#edits.has(message.id);
      return { ...message, text: this.#text(message.id) ?? '', quote: this.#text(message.replyTo), edited, deleted };
    });
    const answered = new Set(all.filter((each) => !each.deleted).map((each) => each.replyTo));
    return all.filter((each) => !each.deleted || answered.has(each.id)).sort((a, b) => a.seq - b.seq);
  }
}

module.exports = { Timeline };
