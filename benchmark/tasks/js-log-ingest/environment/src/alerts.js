'use strict';

const URGENT = /out of memory|disk full|deadlock/gi;

/** An alert is an ERROR, or any entry whose message or detail mentions something urgent. */
function isAlert(entry) {
  return entry.level === 'ERROR' || [entry.message, ...entry.detail].some((text) => URGENT.test(text));
}

function highlight(text) {
  return text.replace(URGENT, '**$&**');
}

module.exports = { isAlert, highlight };
