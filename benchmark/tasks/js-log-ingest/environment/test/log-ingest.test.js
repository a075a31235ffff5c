const test = require('node:test');
const assert = require('node:assert/strict');
const { Ingester } = require('../src/ingest.js');

function ingest(text, size = 4096) {
  const bytes = Buffer.from(text);
  const buffer = Buffer.alloc(size);
  const ingester = new Ingester();
  for (let at = 0; at < bytes.length; at += size) ingester.write(buffer.subarray(0, bytes.copy(buffer, 0, at)));
  return ingester.end();
}
const entry = (level, message, ...detail) => ({ level, message, detail });

test('an entry with a stack trace', () => {
  assert.deepEqual(ingest('ERROR boom\n  at main\n'), { entries: [entry('ERROR', 'boom', 'at main')], alerts: 1, malformed: 0 });
});

test('accents survive small chunks', () => {
  assert.deepEqual(ingest('INFO café\n', 3).entries, [entry('INFO', 'café')]);
});
