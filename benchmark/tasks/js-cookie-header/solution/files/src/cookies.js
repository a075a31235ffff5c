'use strict';

function decode(value) {
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}

function unquote(value) {
  const quoted = value.length >= 2 && value.startsWith('"') && value.endsWith('"');
  return quoted ? value.slice(1, -1) : value;
}

/** Reads a Cookie header into a Map. Where a name is repeated, the first value wins. */
function parseCookies(header = '') {
  const cookies = new Map();
  for (const pair of header.split(';')) {
    if (!pair.includes('=')) continue;
    const [rawName, ...rest] = pair.split('=');
    const rawValue = rest.join('=');
    const name = rawName.trim();
    if (name === '' || cookies.has(name)) continue;
    cookies.set(name, decode(unquote(rawValue.trim())));
  }
  return cookies;
}

/** Builds a Set-Cookie header. */
function serializeCookie(name, value, { maxAge, secure = true } = {}) {
  const parts = [`${name}=${encodeURIComponent(value)}`];
  if (maxAge !== undefined) parts.push(`Max-Age=${maxAge}`);
  if (secure) parts.push('Secure');
  return parts.join('; ');
}

module.exports = { parseCookies, serializeCookie };
