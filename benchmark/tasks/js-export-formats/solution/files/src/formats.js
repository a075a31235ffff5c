'use strict';

const { cellText } = require('./cells.js');

function csvCell(value) {
  const text = cellText(value);
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function markdownCell(value) {
  return cellText(value).replaceAll('|', '\\|').replace(/\r?\n/g, '<br>') || '-';
}

const builtInFormats = () => [
  {
    name: 'csv',
    extensions: ['csv'],
    contentType: 'text/csv; charset=utf-8',
    render: (columns, rows) => [columns, ...rows.map((row) => columns.map((column) => row[column]))]
      .map((line) => `${line.map(csvCell).join(',')}\r\n`)
      .join(''),
  },
  {
    name: 'markdown',
    extensions: ['md', 'markdown'],
    contentType: 'text/markdown; charset=utf-8',
    render(columns, rows) {
      if (rows.length === 0) return '_No rows._\n';
      const body = rows.map((row) => columns.map((column) => markdownCell(row[column])));
      return [columns, columns.map(() => '---'), ...body].map((line) => `| ${line.join(' | ')} |\n`).join('');
    },
  },
  {
    name: 'json',
    extensions: ['json'],
    contentType: 'application/json',
    render: (columns, rows) =>
      JSON.stringify(rows.map((row) => Object.fromEntries(columns.map((column) => [column, row[column] ?? null])))),
  },
];

module.exports = { builtInFormats };
