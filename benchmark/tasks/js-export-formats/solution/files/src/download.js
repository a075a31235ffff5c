'use strict';

const { exportTable } = require('./export.js');
const { createRegistry } = require('./registry.js');

function guessFormat(filename, registry = createRegistry()) {
  return registry.forFile(filename)?.name ?? null;
}

function download(table, format, registry = createRegistry()) {
  const { extensions, contentType } = registry.get(format);
  return { filename: `${table.title ?? 'export'}.${extensions[0]}`, contentType, body: exportTable(table, format, registry) };
}

module.exports = { guessFormat, download };
