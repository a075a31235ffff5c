'use strict';

function aspect(width, height) {
  if (width <= 0 || height <= 0) throw new RangeError('sizes must be positive');
  return width / height;
}

/** Shrinks the image until it fits in the box. Never enlarges it. */
function contain(image, box) {
  const scale = Math.min(1, box.width / image.width, box.height / image.height);
  return {
    width: Math.max(1, Math.round(image.width * scale)),
    height: Math.max(1, Math.round(image.height * scale)),
  };
}

/** The region of the image to cut out so that it fills the box without distortion. */
function cover(image, box) {
  const source = aspect(image.width, image.height);
  const target = aspect(box.height, box.width);
  const width = source > target ? Math.round(image.height * target) : image.width;
  const height = source > target ? image.height : Math.round(image.width / target);
  return {
    x: Math.floor((image.width - width) / 2),
    y: Math.floor((image.height - height) / 2),
    width,
    height,
  };
}

module.exports = { contain, cover };
