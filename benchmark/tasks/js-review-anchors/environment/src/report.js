'use strict';

function place({ from, to }) {
  return from === to ? `L${from}` : `L${from}-${to}`;
}

function report(review) {
  return review.comments().map((comment) => `${place(comment)}: ${comment.text}`);
}

module.exports = { report };
