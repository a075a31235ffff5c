const test = require('node:test');
const assert = require('node:assert/strict');
const { Room } = require('../src/room.js');

const say = (seq, text, replyTo, author = 'bo') => ({ type: 'message', id: `m${seq}`, seq, author, text, replyTo });
const edit = (id, rev, text) => ({ type: 'edit', id, rev, text });
const remove = (id) => ({ type: 'delete', id });
const shown = (id, text, more) => ({ id, author: 'bo', text, quote: null, edited: false, deleted: false, ...more });
function play(events) {
  const room = new Room('al');
  for (const event of events) room.receive(Object.freeze(event));
  return room;
}

test('an edit replaces the text', () => {
  assert.deepEqual(play([say(1, 'helo'), edit('m1', 1, 'hello')]).messages(), [shown('m1', 'hello', { edited: true })]);
});

test('a deleted message disappears', () => {
  assert.deepEqual(play([say(1, 'oops'), remove('m1')]).messages(), []);
});
