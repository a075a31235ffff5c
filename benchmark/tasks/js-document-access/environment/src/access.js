'use strict';

const RANK = { none: 0, viewer: 1, commenter: 2, editor: 3, owner: 4 };
const NEEDED = { read: 'viewer', comment: 'commenter', edit: 'editor', delete: 'owner' };

/** The strongest role that a user holds on a document, directly or through a team. */
function roleOf(user, doc) {
  if (doc.ownerId === user.id) return 'owner';
  let best = doc.isPublic ? 'viewer' : 'none';
  for (const grant of doc.grants) {
    const applies = grant.userId === user.id || user.teams.includes(grant.team);
    if (applies && RANK[grant.role] > RANK[best]) best = grant.role;
  }
  return best;
}

function isReadOnly(doc) {
  return Boolean(doc.archived && doc.locked);
}

function can(user, action, doc) {
  if (!Object.hasOwn(NEEDED, action)) throw new Error(`unknown action: ${action}`);
  if (user.suspended) return false;
  if (user.admin) return true;
  if (action !== 'read' && isReadOnly(doc)) return false;
  return RANK[roleOf(user, doc)] >= RANK[NEEDED[action]];
}

module.exports = { roleOf, can };
