'use strict';

function mentions(text, user) {
  return (text.match(/@\w+/g) ?? []).includes(`@${user}`);
}

class Badge {
  #read = 0;

  constructor(user) {
    this.user = user;
  }

  read(seq) {
    this.#read = Math.max(this.#read, seq);
  }

  counts(messages) {
    const unread = messages.filter((each) => !each.deleted && each.author !== this.user && each.seq > this.#read);
    return { unread: unread.length, mentions: unread.filter((each) => mentions(each.text, this.user)).length };
  }
}

module.exports = { Badge };
