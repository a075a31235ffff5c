'use strict';

const compiled = new Map();

function reset() {
  compiled.clear();
}

function format(key, { locale, message }, values) {
  const singular = values.count === 1 || (values.count === 0 && locale.split('-')[0] === 'fr');
  const form = singular ? 'one' : 'other';
  const id = `${locale}/${key}/${form}`;
  if (!compiled.has(id)) compiled.set(id, (typeof message === 'string' ? message : message[form]).split(/\{(\w+)\}/));
  return compiled.get(id).map((part, at) => (at % 2 === 0 ? part : (values[part] ?? `{${part}}`))).join('');
}

module.exports = { format, reset };
