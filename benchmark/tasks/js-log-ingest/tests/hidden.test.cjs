const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { Ingester } = require(path.resolve('src/ingest.js'));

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

test('every chunk size gives the same result', () => {
  const text = 'INFO naïve € 🚀\r\n\r\nERROR boom\r\n\tat a\r\n\r\n  at b\nWARN é';
  const entries = [entry('INFO', 'naïve € 🚀'), entry('ERROR', 'boom', 'at a', 'at b'), entry('WARN', 'é')];
  for (let size = 1; size <= 70; size++) assert.deepEqual(ingest(text, size), { entries, alerts: 1, malformed: 0 });
});

test('an unfinished last line can continue an entry', () => {
  assert.deepEqual(ingest('WARN slow\n  deadlock'), { entries: [entry('WARN', 'slow', 'deadlock')], alerts: 1, malformed: 0 });
});

test('a malformed line takes its continuations with it', () => {
  assert.deepEqual(ingest(' early\nINFO a\njunk\n  disk full\nINFO b\n'), { entries: [entry('INFO', 'a'), entry('INFO', 'b')], alerts: 0, malformed: 3 });
});

test('every alert is counted', () => {
  assert.equal(ingest('WARN disk full\nWARN Disk Full\nINFO deadlock\nINFO fine\n').alerts, 3);
});

test('highlighting still marks every phrase', () => {
  assert.equal(require(path.resolve('src/alerts.js')).highlight('deadlock, Disk full'), '**deadlock**, **Disk full**');
});

test('ingesters are independent', () => {
  const ingesters = [new Ingester(), new Ingester()];
  for (const byte of Buffer.from('INFO €\n')) {
    for (const ingester of ingesters) ingester.write(Buffer.from([byte]));
  }
  for (const ingester of ingesters) assert.deepEqual(ingester.end().entries, [entry('INFO', '€')]);
});
