'use strict';

const { escapeCell } = require('./cells.js');

function exportTable(table, format) {
  const { rows } = table;
  const columns = table.columns ?? [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const cells = (row) => columns.map((column) => escapeCell(row[column], format));
  switch (format) {
    case 'csv':
      return [columns.map((column) => escapeCell(column, format)), ...rows.map(cells)]
        .map((line) => `${line.join(',')}\r\n`)
        .join('');
    case 'markdown':
      if (rows.length === 0) return '_No rows._\n';
      return [columns, columns.map(() => '---'), ...rows.map(cells)]
        .map((line) => `| ${line.join(' | ')} |\n`)
        .join('');
    case 'json':
      return JSON.stringify(rows.map((row) => Object.fromEntries(columns.map((column) => [column, row[column] ?? null]))));
    default:
      throw new RangeError(`unknown format: ${format}`);
  }
}

module.exports = { exportTable };
