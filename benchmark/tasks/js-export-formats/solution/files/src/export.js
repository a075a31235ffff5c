'use strict';

const { createRegistry } = require('./registry.js');

function exportTable(table, format, registry = createRegistry()) {
  const columns = table.columns ?? [...new Set(table.rows.flatMap((row) => Object.keys(row)))];
  return registry.get(format).render(columns, table.rows);
}

module.exports = { exportTable };
