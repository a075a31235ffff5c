'use strict';

const MAX_IDS = 25;

/** An in-memory stand-in for the production client, with the same contract. */
function createDb(tables) {
  return {
    async get(table, id) {
      return structuredClone(tables[table].find((row) => row.id === id));
    },

    /** Takes 1 to MAX_IDS ids. Returns the rows that exist, in no particular order. */
    async getMany(table, ids) {
      if (ids.length === 0 || ids.length > MAX_IDS) throw new RangeError(`cannot load ${ids.length} rows`);
      return structuredClone(tables[table].filter((row) => ids.includes(row.id)));
    },
  };
}

module.exports = { createDb, MAX_IDS };
