'use strict';

const { exportTable } = require('./export.js');

function guessFormat(filename) {
  const dot = filename.lastIndexOf('.');
  switch (dot > 0 ? filename.slice(dot + 1).toLowerCase() : '') {
    case 'csv':
      return 'csv';
    case 'md':
    case 'markdown':
      return 'markdown';
    case 'json':
      return 'json';
    default:
      return null;
  }
}

function download(table, format) {
  const body = exportTable(table, format);
  const filename = `${table.title ?? 'export'}.${format === 'markdown' ? 'md' : format}`;
  const contentType = format === 'json' ? 'application/json' : `text/${format}; charset=utf-8`;
  return { filename, contentType, body };
}

module.exports = { guessFormat, download };
