'use strict';

/** An empty list still has one page. */
function pageCount(totalItems, pageSize) {
  if (pageSize < 1) throw new RangeError('pageSize must be at least 1');
  return Math.max(1, Math.ceil(totalItems / pageSize));
}

/** Up to `width` consecutive page numbers, centred on the current page where there is room. */
function pageWindow(current, pages, width) {
  const size = Math.min(width, pages);
  const centred = current - Math.floor(size / 2);
  const lastStart = pages - size + 2;
  const start = Math.max(1, Math.min(centred, lastStart));
  return Array.from({ length: size }, (_, index) => start + index);
}

/** Everything the template needs. Pages count from 1, and a page out of range is clamped. */
function pager({ totalItems, pageSize, page, width = 5 }) {
  const pages = pageCount(totalItems, pageSize);
  const current = Math.min(Math.max(page, 1), pages);
  return {
    current,
    offset: (current - 1) * pageSize,
    previous: current > 1 ? current - 1 : null,
    next: current < pages ? current + 1 : null,
    links: pageWindow(current, pages, width),
  };
}

module.exports = { pageCount, pageWindow, pager };
