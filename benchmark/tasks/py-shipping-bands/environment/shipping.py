"""Parcel prices. Weights are grams, lengths are centimetres and prices are cents."""

BANDS = [(500, 390), (2000, 590), (5000, 890), (20000, 1490)]
FREE_FROM = 7500
CM3_PER_GRAM = 5


def billable_weight(grams, size=None):
    """Bulky parcels are charged by volume."""
    if size is None:
        return grams
    length, width, height = size
    return max(grams, length * width * height // CM3_PER_GRAM)


def band_price(grams):
    if grams <= 0:
        raise ValueError("weight must be positive")
    for limit, price in BANDS:
        if grams < limit:
            return price
    raise ValueError("too heavy for a parcel")


def quote(grams, order_value, size=None, express=False):
    """Large orders ship free, but still pay the express surcharge."""
    price = band_price(billable_weight(grams, size))
    surcharge = price // 2 if express else 0
    if order_value >= FREE_FROM:
        return surcharge
    return price + surcharge
