'use strict';

async function importLines(notes, entries) {
  const report = { imported: 0, skipped: [] };
  for (const [index, { id, line }] of entries.entries()) {
    try {
      await notes.append(id, line);
      report.imported++;
    } catch (error) {
      if (error.message !== 'empty line') throw Object.assign(error, { partial: report });
      report.skipped.push(index);
    }
  }
  return report;
}

module.exports = { importLines };
