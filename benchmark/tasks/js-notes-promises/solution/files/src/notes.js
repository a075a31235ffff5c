'use strict';

const { promisify } = require('node:util');
const { Locks } = require('./lock.js');

class Notes {
  constructor(driver) {
    this.driver = driver;
    this.locks = new Locks();
  }

  async read(id) {
    let raw;
    try {
      raw = await promisify(this.driver.get).call(this.driver, `note:${id}`);
    } catch (error) {
      if (error.code === 'NOT_FOUND') return [];
      throw error;
    }
    try {
      return JSON.parse(raw);
    } catch {
      throw new Error(`corrupt note: ${id}`);
    }
  }

  async append(id, line) {
    if (line.trim() === '') throw new Error('empty line');
    return this.locks.run(id, async () => {
      const lines = [...(await this.read(id)), line];
      await promisify(this.driver.put).call(this.driver, `note:${id}`, JSON.stringify(lines));
      return lines.length;
    });
  }
}

module.exports = { Notes };
