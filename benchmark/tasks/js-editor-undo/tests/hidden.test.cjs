const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Editor } = require(path.resolve('src/editor.js'));
const { replaceAll } = require(path.resolve('src/commands.js'));

function press(editor, keys) {
  for (const key of keys) editor.type(key);
}

/** Undoes everything, and returns the text after each step. */
function unwind(editor) {
  const texts = [];
  while (texts.length < 200 && editor.undo()) texts.push(editor.text);
  return texts;
}

test('undo and redo', () => {
  const editor = new Editor('a');
  editor.type('bc');
  assert.equal(editor.undo(), true);
  assert.equal(editor.text, 'a');
  assert.equal(editor.redo(), true);
  assert.equal(editor.text, 'abc');
  assert.equal(editor.redo(), false);
});

test('a word is one step', () => {
  const editor = new Editor();
  press(editor, 'word');
  assert.deepEqual(unwind(editor), ['']);
});

test('whitespace, pastes, selecting and groups end a run', () => {
  const editor = new Editor();
  press(editor, ['a', 'b', ' ', 'c', 'DE', 'f']);
  editor.select(7);
  editor.type('g');
  editor.group(() => {});
  editor.type('h');
  assert.equal(editor.redo(), false);
  editor.type('i');
  assert.deepEqual(unwind(editor), ['ab cDEfgh', 'ab cDEfg', 'ab cDEf', 'ab cDE', 'ab c', 'ab ', 'ab', '']);
});

test('typing over a selection is its own step, and selections are restored', () => {
  const editor = new Editor('hello');
  editor.select(1, 4);
  press(editor, 'xyz');
  editor.select(0);
  assert.deepEqual(unwind(editor), ['hxo', 'hello']);
  assert.deepEqual(editor.selection, { start: 1, end: 4 });
  editor.select(0);
  editor.redo();
  editor.redo();
  assert.deepEqual([editor.text, editor.selection], ['hxyzo', { start: 4, end: 4 }]);
  editor.select(0);
  unwind(editor);
  assert.deepEqual(editor.selection, { start: 1, end: 4 });
});

test('only real edits discard redo', () => {
  const editor = new Editor('ab');
  editor.type('c');
  editor.undo();
  editor.select(0);
  editor.backspace();
  editor.select(0, 1);
  editor.type('a');
  editor.group(() => { editor.type('x'); editor.backspace(); });
  assert.throws(() => editor.group(() => { editor.type('x'); throw new Error('no'); }), /no/);
  assert.equal(editor.undo(), false);
  assert.equal(editor.redo(), true);
  assert.equal(editor.text, 'abc');
  editor.undo();
  editor.backspace();
  assert.equal(editor.redo(), false);
});

test('an inner group rolls back alone', () => {
  const editor = new Editor();
  const result = editor.group(() => {
    editor.type('a');
    assert.throws(() => editor.group(() => { editor.type('b'); editor.select(0); throw new Error('no'); }), /no/);
    editor.group(() => editor.type('c'));
    return 7;
  });
  editor.type('d');
  assert.equal(result, 7);
  assert.deepEqual(unwind(editor), ['ac', '']);
});

test('replaceAll is one step', () => {
  const editor = new Editor('a-a-a');
  assert.equal(replaceAll(editor, 'a', 'aa'), 3);
  assert.equal(replaceAll(editor, 'z', 'y'), 0);
  assert.deepEqual(unwind(editor), ['a-a-a']);
  assert.deepEqual(editor.selection, { start: 5, end: 5 });
});

test('the history limit counts steps', () => {
  const editor = new Editor('', { historyLimit: 2 });
  press(editor, 'ab cde');
  assert.deepEqual(unwind(editor), ['ab ', 'ab']);
  const roomy = new Editor();
  press(roomy, ' '.repeat(105));
  assert.equal(unwind(roomy).length, 100);
});

test('listeners hear undo, redo and rollback once', () => {
  const editor = new Editor();
  press(editor, 'abc');
  const heard = [];
  editor.onChange((text) => heard.push(text));
  editor.undo();
  editor.redo();
  assert.throws(() => editor.group(() => { press(editor, 'de'); throw new Error('no'); }), /no/);
  assert.throws(() => editor.group(() => { throw new Error('no'); }), /no/);
  assert.deepEqual(heard, ['', 'abc', 'abcd', 'abcde', 'abc']);
});
