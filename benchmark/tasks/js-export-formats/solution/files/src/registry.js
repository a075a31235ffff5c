'use strict';

const { builtInFormats } = require('./formats.js');

function createRegistry() {
  const byName = new Map();
  const byExtension = new Map();
  const registry = {
    register(format) {
      const extensions = format.extensions.map((extension) => extension.toLowerCase());
      if (byName.has(format.name) || extensions.some((extension) => byExtension.has(extension))) {
        throw new Error(`name or extension already taken: ${format.name}`);
      }
      byName.set(format.name, format);
      for (const extension of extensions) byExtension.set(extension, format);
    },
    get(name) {
      if (!byName.has(name)) throw new RangeError(`unknown format: ${name}`);
      return byName.get(name);
    },
    forFile(filename) {
      const dot = filename.lastIndexOf('.');
      return (dot > 0 && byExtension.get(filename.slice(dot + 1).toLowerCase())) || null;
    },
    names: () => [...byName.keys()],
  };
  for (const format of builtInFormats()) registry.register(format);
  return registry;
}

module.exports = { createRegistry };
