'use strict';

const { MAX_IDS } = require('./db.js');

async function loadInto(rows, db, table, ids) {
  const wanted = [...new Set(ids)].filter((id) => !rows.has(id));
  for (const id of wanted) rows.set(id, undefined);
  const calls = [];
  while (wanted.length > 0) calls.push(db.getMany(table, wanted.splice(0, MAX_IDS)));
  for (const row of (await Promise.all(calls)).flat()) rows.set(row.id, row);
}

async function postCards(db, ids, viewer, nested = false) {
  const posts = new Map();
  const users = new Map();
  const readable = (id) => posts.get(id) && (!posts.get(id).draft || posts.get(id).author === viewer.id);
  const shares = (post) => !nested && post.shares !== undefined;

  await loadInto(posts, db, 'posts', ids);
  const listed = ids.filter(readable).map((id) => posts.get(id)).filter((post) => nested || !viewer.muted.includes(post.author));
  const sharedIds = listed.filter(shares).map((post) => post.shares);
  await loadInto(posts, db, 'posts', sharedIds);
  const shown = [...listed, ...sharedIds.filter(readable).map((id) => posts.get(id))];
  await loadInto(users, db, 'users', shown.map((post) => post.author).filter((id) => id !== null));

  const card = ({ id, text, author }) => ({ id, text, author: { name: users.get(author) ? users.get(author).name : 'anonymous' } });
  return listed.map((post) => (shares(post) ? { ...card(post), shared: readable(post.shares) ? card(posts.get(post.shares)) : null } : card(post)));
}

module.exports = { postCards };
