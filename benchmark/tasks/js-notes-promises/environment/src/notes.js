'use strict';

const { Locks } = require('./lock.js');

class Notes {
  constructor(driver) {
    this.driver = driver;
    this.locks = new Locks();
  }

  read(id, callback) {
    this.driver.get(`note:${id}`, (error, raw) => {
      if (error) return error.code === 'NOT_FOUND' ? callback(null, []) : callback(error);
      let lines;
      try {
        lines = JSON.parse(raw);
      } catch {
        return callback(new Error(`corrupt note: ${id}`));
      }
      callback(null, lines);
    });
  }

  append(id, line, callback) {
    if (line.trim() === '') return setImmediate(callback, new Error('empty line'));
    this.locks.run(id, (done) => {
      this.read(id, (error, lines) => {
        if (error) return done(error);
        lines.push(line);
        this.driver.put(`note:${id}`, JSON.stringify(lines), (putError) => {
          if (putError) return done(putError);
          done(null, lines.length);
        });
      });
    }, callback);
  }
}

module.exports = { Notes };
