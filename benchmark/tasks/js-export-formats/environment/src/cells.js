'use strict';

function cellText(value) {
  if (value === null || value === undefined) return '';
  return Array.isArray(value) ? value.join(', ') : String(value);
}

function escapeCell(value, format) {
  const text = cellText(value);
  switch (format) {
    case 'csv':
      return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    case 'markdown':
      return text === '' ? '-' : text.replaceAll('|', '\\|').replace(/\r?\n/g, '<br>');
    default:
      return text;
  }
}

module.exports = { cellText, escapeCell };
