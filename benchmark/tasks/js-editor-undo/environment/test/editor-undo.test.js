const test = require('node:test');
const assert = require('node:assert/strict');
const { Editor } = require('../src/editor.js');
const { replaceAll } = require('../src/commands.js');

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
