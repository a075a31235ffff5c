'use strict';

/** Returns the number of matches. */
function replaceAll(editor, needle, replacement) {
  if (needle === '') throw new Error('nothing to search for');
  return editor.group(() => {
    let count = 0;
    let at = editor.text.indexOf(needle);
    while (at !== -1) {
      editor.select(at, at + needle.length);
      editor.type(replacement);
      count++;
      at = editor.text.indexOf(needle, at + replacement.length);
    }
    return count;
  });
}

module.exports = { replaceAll };
