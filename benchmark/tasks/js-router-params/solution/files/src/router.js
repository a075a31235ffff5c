'use strict';

const { segmentsOf } = require('./path.js');

const [FIXED, PARAM, REST] = [0, 1, 2];

function parsePart(segment) {
  const kind = { ':': PARAM, '*': REST }[segment[0]] ?? FIXED;
  return { kind, text: kind === FIXED ? segment : segment.slice(1) };
}

/** The parameters as [name, encoded value] pairs, or null if the path does not match. */
function match(parts, segments) {
  const open = parts.at(-1)?.kind === REST;
  if (open ? segments.length < parts.length : segments.length !== parts.length) return null;
  const values = [];
  for (const [index, { kind, text }] of parts.entries()) {
    if (kind === FIXED && text !== segments[index]) return null;
    if (kind === PARAM) values.push([text, segments[index]]);
    if (kind === REST) values.push([text, segments.slice(index).join('/')]);
  }
  return values;
}

class Router {
  #routes = new Map();
  #named = new Map();

  add(method, pattern, handler, { name } = {}) {
    const parts = segmentsOf(pattern).map(parsePart);
    if (parts.slice(0, -1).some((part) => part.kind === REST)) throw new Error(`* must come last: ${pattern}`);
    const key = JSON.stringify([method.toUpperCase(), ...parts.map(({ kind, text }) => kind || text)]);
    if (this.#routes.has(key)) throw new Error(`duplicate route: ${method} ${pattern}`);
    const rank = parts.map((part) => part.kind).join('');
    this.#routes.set(key, { method: method.toUpperCase(), parts, rank, handler });
    if (name !== undefined) this.#named.set(name, parts);
    return this;
  }

  /** The most specific match for a path, by method. */
  find(segments) {
    const best = new Map();
    for (const route of this.#routes.values()) {
      const values = match(route.parts, segments);
      const rival = best.get(route.method);
      if (values && (!rival || route.rank < rival.rank)) best.set(route.method, { ...route, values });
    }
    return best;
  }

  url(name, params = {}) {
    const parts = this.#named.get(name);
    if (!parts) throw new Error(`unknown route: ${name}`);
    const segments = parts.map(({ kind, text }) => {
      if (kind === FIXED) return text;
      const value = String(params[text] ?? '');
      if (value === '') throw new Error(`missing parameter: ${text}`);
      return (kind === REST ? value.split('/') : [value]).map(encodeURIComponent).join('/');
    });
    return `/${segments.join('/')}`;
  }
}

module.exports = { Router };
