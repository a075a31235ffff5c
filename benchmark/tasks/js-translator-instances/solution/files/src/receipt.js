'use strict';

const standard = require('./index.js');

function receipt(order, { t } = standard) {
  return [t('thanks', order), ...order.items.map((item) => t('line', item))].join('\n');
}

module.exports = { receipt };
