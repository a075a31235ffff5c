const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Room } = require(path.resolve('src/room.js'));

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

const orders = (items) => (items.length < 2 ? [items] : items.flatMap((item, at) => orders(items.filter((_, i) => i !== at)).map((rest) => [item, ...rest])));
function always(events, messages, badge) {
  for (const order of orders(events)) {
    for (const room of [play(order), play([...order, ...order])]) {
      if (messages) assert.deepEqual(room.messages(), messages);
      assert.deepEqual(room.badge(), badge);
    }
  }
}

test('the highest revision wins and is quoted', () => {
  always([say(1, '@al'), edit('m1', 2, 'b'), edit('m1', 10, ''), say(2, 'r', 'm1')], [shown('m1', '', { edited: true }), shown('m2', 'r', { quote: '' })], { unread: 2, mentions: 0 });
});

test('only a live direct reply keeps a placeholder', () => {
  always([say(1, 'a'), say(2, 'b', 'm1'), say(3, 'c', 'm2'), remove('m1'), remove('m2'), edit('m2', 1, '@al')], [shown('m2', '', { deleted: true }), shown('m3', 'c')], { unread: 1, mentions: 0 });
});

test('nothing shows before the message', () => {
  always([edit('m1', 1, '@al'), remove('m2'), say(3, 'c', 'm1'), say(4, 'd', 'm2')], [shown('m3', 'c'), shown('m4', 'd')], { unread: 2, mentions: 0 });
});

test('read markers arrive in any order too', () => {
  always([say(2, 'a'), say(3, 'b'), { type: 'read', seq: 2 }, { type: 'read', seq: 1 }, edit('m2', 1, '@al')], null, { unread: 1, mentions: 0 });
});

test('edits add mentions, but not to your own messages', () => {
  always([say(1, 'a'), edit('m1', 1, 'hi @al'), say(2, 'b', undefined, 'al'), edit('m2', 1, '@al')], null, { unread: 1, mentions: 1 });
});
