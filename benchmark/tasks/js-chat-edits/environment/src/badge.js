'use strict';

function mentions(text, user) {
  return (text.match(/@\w+/g) ?? []).includes(`@${user}`);
}

class Badge {
  #unread = [];

  constructor(user) {
    this.user = user;
  }

  note(message) {
    if (message.author !== this.user) this.#unread.push({ seq: message.seq, mention: mentions(message.text, this.user) });
  }

  read(seq) {
    this.#unread = this.#unread.filter((each) => each.seq > seq);
  }

  counts() {
    return { unread: this.#unread.length, mentions: this.#unread.filter((each) => each.mention).length };
  }
}

module.exports = { Badge };
