'use strict';

function format({ locale, message }, values) {
  const singular = values.count === 1 || (values.count === 0 && locale.split('-')[0] === 'fr');
  const text = typeof message === 'string' ? message : message[singular ? 'one' : 'other'];
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

module.exports = { format };
