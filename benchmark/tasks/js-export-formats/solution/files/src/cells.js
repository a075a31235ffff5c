'use strict';

function cellText(value) {
  if (value === null || value === undefined) return '';
  return Array.isArray(value) ? value.join(', ') : String(value);
}

module.exports = { cellText };
