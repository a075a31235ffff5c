'use strict';

const URGENT = /out of memory|disk full|deadlock/gi;

/** An alert is an ERROR, or any entry whose message or detail mentions something urgent. */
function isAlert(entry) {
  return entry.level === 'ERROR' || [entry.message, ...entry.detail].some((text) => text.search(URGENT) !== -1);
}

function highlight(text) {
  return text.replace(URGENT, '**$&**');
}

module.exports = { isAlert, highlight };
