'use strict';

async function authorCard(db, id) {
  const user = id === null ? undefined : await db.get('users', id);
  return user ? { name: user.name } : { name: 'anonymous' };
}

async function postCard(db, id, viewer, nested = false) {
  const post = await db.get('posts', id);
  if (!post || (post.draft && post.author !== viewer.id)) return null;
  if (!nested && viewer.muted.includes(post.author)) return null;
  const card = { id, text: post.text, author: await authorCard(db, post.author) };
  if (!nested && post.shares !== undefined) card.shared = await postCard(db, post.shares, viewer, true);
  return card;
}

module.exports = { postCard };
