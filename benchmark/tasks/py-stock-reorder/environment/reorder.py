"""Decides what the warehouse should buy."""

from collections import namedtuple

Item = namedtuple("Item", "sku on_hand reserved on_order daily_sales lead_days pack_size")

SAFETY_DAYS = 3
COVER_DAYS = 14


def position(item):
    """The units that we can count on for future sales."""
    return item.on_hand - item.reserved - item.on_order


def reorder_point(item):
    return item.daily_sales * (item.lead_days + SAFETY_DAYS)


def order_quantity(item):
    """Units to buy, in whole packs. Nothing until stock falls to the reorder point."""
    if position(item) > reorder_point(item):
        return 0
    target = reorder_point(item) + item.daily_sales * COVER_DAYS
    missing = target - position(item)
    packs = (missing + item.pack_size - 1) // item.pack_size
    return packs * item.pack_size


def purchase_list(items):
    quantities = {item.sku: order_quantity(item) for item in items}
    return sorted((sku, units) for sku, units in quantities.items() if units > 0)
