'use strict';

const sum = (values) => values.reduce((total, value) => total + value, 0);

function counted(results, drop) {
  const marked = results.filter((result) => !result.excused);
  marked.sort((a, b) => a.earned - b.earned || b.possible - a.possible);
  return marked.slice(Math.min(drop, results.length - 1));
}

function categoryScore({ results, drop = 0 }) {
  const kept = counted(results, drop);
  if (kept.length === 0) return null;
  return sum(kept.map((result) => result.earned)) / sum(kept.map((result) => result.possible));
}

/** The weighted percentage, to one decimal, or null if nothing is marked yet. */
function courseGrade(categories) {
  const scored = categories.map((category) => ({ weight: category.weight, score: categoryScore(category) })).filter(({ score }) => score !== null);
  if (scored.length === 0) return null;
  const mean = sum(scored.map(({ weight, score }) => weight * score)) / sum(scored.map(({ weight }) => weight));
  return Math.round(mean * 1000) / 10;
}

module.exports = { courseGrade };
