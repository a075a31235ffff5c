const test = require('node:test');
const assert = require('node:assert/strict');
const path = require('node:path');
const { roleOf, can } = require(path.resolve('src/access.js'));

const ana = { id: 1, teams: ['design'] };
const doc = (extra) => ({ ownerId: 9, grants: [{ team: 'design', role: 'editor' }], ...extra });

test('a team grant allows editing', () => {
  assert.equal(can(ana, 'edit', doc()), true);
  assert.equal(can(ana, 'delete', doc()), false);
});

test('an archived document cannot be edited', () => {
  assert.equal(can(ana, 'edit', doc({ archived: true })), false);
});

test('archived or locked means read-only, even for the owner', () => {
  for (const state of [{ archived: true }, { locked: true }, { archived: true, locked: true }]) {
    const own = doc({ ownerId: 1, ...state });
    assert.deepEqual(['read', 'comment', 'edit', 'delete'].filter((action) => can(ana, action, own)), ['read']);
  }
});

test('admins are exempt unless suspended', () => {
  assert.equal(can({ ...ana, admin: true }, 'edit', doc({ archived: true })), true);
  assert.equal(can({ ...ana, admin: true, suspended: true }, 'read', doc()), false);
});

test('the strongest role wins', () => {
  assert.equal(roleOf(ana, doc({ grants: [{ userId: 1, role: 'editor' }, { team: 'design', role: 'viewer' }] })), 'editor');
  assert.equal(roleOf({ id: 2, teams: [] }, doc()), 'none');
});
