const test = require('node:test');
const assert = require('node:assert/strict');
const { Board, LimitError } = require('../src/board.js');
const { save, load } = require('../src/storage.js');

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
