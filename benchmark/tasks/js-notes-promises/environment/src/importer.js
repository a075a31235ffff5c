'use strict';

function importLines(notes, entries, callback) {
  const report = { imported: 0, skipped: [] };
  function next(index) {
    if (index === entries.length) return setImmediate(callback, null, report);
    notes.append(entries[index].id, entries[index].line, (error) => {
      if (!error) report.imported++;
      else if (error.message === 'empty line') report.skipped.push(index);
      else return callback(error, report);
      next(index + 1);
    });
  }
  next(0);
}

module.exports = { importLines };
