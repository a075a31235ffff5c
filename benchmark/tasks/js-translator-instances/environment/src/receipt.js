'use strict';

const { t } = require('./index.js');

function line(item) {
  return t('line', item);
}

function receipt(order) {
  return [t('thanks', order), ...order.items.map(line)].join('\n');
}

module.exports = { receipt };
