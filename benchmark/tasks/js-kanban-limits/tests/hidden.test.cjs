const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Board, LimitError } = require(path.resolve('src/board.js'));
const { save, load } = require(path.resolve('src/storage.js'));

function setup() {
  const board = new Board([{ name: 'todo' }, { name: 'doing', limit: 3 }, { name: 'review', limit: 3 }]);
  board.add('todo', 'a', 1);
  board.add('doing', 'b', 3);
  board.add('review', 'c', 3);
  const events = [];
  board.subscribe((event) => events.push(event));
  return { board, events };
}
const layout = (board) => board.names().map((name) => board.cards(name).map(({ id }) => id).join(''));
const refused = (action, column) => assert.throws(action, (error) => error instanceof LimitError && error.column === column);

test('a full column refuses a card', () => {
  const { board } = setup();
  refused(() => board.move('a', 'doing'), 'doing');
});

test('full columns can swap', () => {
  const { board } = setup();
  board.moveAll([{ id: 'b', to: 'review' }, { id: 'c', to: 'doing' }]);
  assert.deepEqual(layout(board), ['a', 'c', 'b']);
});

test('adding, estimating and restoring are limited', () => {
  const { board } = setup();
  refused(() => board.add('doing', 'd'), 'doing');
  refused(() => board.estimate('b', 4), 'doing');
  board.archive('b');
  board.move('a', 'doing');
  refused(() => board.restore('b'), 'doing');
  assert.deepEqual(board.cards('doing'), [{ id: 'b', points: 3, archived: true }, { id: 'a', points: 1, archived: false }]);
});

test('an overfull column may stay level or shrink', () => {
  const { board } = setup();
  board.setLimit('doing', 0);
  board.move('b', 'doing');
  board.restore('b');
  board.estimate('b', 2);
  board.moveAll([{ id: 'a', to: 'doing' }, { id: 'b', to: 'todo' }]);
  board.archive('c');
  board.move('c', 'doing');
  refused(() => board.estimate('a', 2), 'doing');
  board.setLimit('doing', null);
  board.estimate('a', 20);
});

test('failures leave no trace', () => {
  const { board, events } = setup();
  board.add('todo', 'd', 1);
  events.length = 0;
  refused(() => board.moveAll([{ id: 'd', to: 'review' }, { id: 'a', to: 'doing' }]), 'doing');
  assert.throws(() => board.move('a', 'nowhere'));
  assert.throws(() => board.moveAll([{ id: 'b', to: 'todo' }, { id: 'z', to: 'todo' }]));
  assert.deepEqual([layout(board), events], [['ad', 'b', 'c'], []]);
});

test('listeners hear each step and see the end result', () => {
  const { board, events } = setup();
  const seen = [];
  board.subscribe(() => seen.push(layout(board).join('|')));
  board.moveAll([{ id: 'b', to: 'review' }, { id: 'b', to: 'todo' }]);
  assert.deepEqual(events, [{ type: 'moved', id: 'b', from: 'doing', to: 'review' }, { type: 'moved', id: 'b', from: 'review', to: 'todo' }]);
  assert.deepEqual(seen, ['ab||c', 'ab||c']);
});

test('limits and overfull columns survive storage', () => {
  const { board } = setup();
  board.setLimit('doing', 0);
  const copy = load(save(board));
  assert.deepEqual(layout(copy), ['a', 'b', 'c']);
  copy.move('b', 'todo');
  refused(() => copy.move('a', 'doing'), 'doing');
  refused(() => copy.move('a', 'review'), 'review');
});
