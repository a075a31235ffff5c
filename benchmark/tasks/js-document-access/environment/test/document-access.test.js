const test = require('node:test');
const assert = require('node:assert/strict');
const { roleOf, can } = require('../src/access.js');

const ana = { id: 1, teams: ['design'] };
const doc = (extra) => ({ ownerId: 9, grants: [{ team: 'design', role: 'editor' }], ...extra });

test('a team grant allows editing', () => {
  assert.equal(can(ana, 'edit', doc()), true);
  assert.equal(can(ana, 'delete', doc()), false);
});

test('an archived document cannot be edited', () => {
  assert.equal(can(ana, 'edit', doc({ archived: true })), false);
});
