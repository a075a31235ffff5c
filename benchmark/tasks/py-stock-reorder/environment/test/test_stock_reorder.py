import unittest

from reorder import Item, order_quantity, purchase_list


def item(sku="A", on_hand=10, reserved=0, on_order=0, pack_size=1):
    return Item(sku, on_hand, reserved, on_order, 2, 7, pack_size)


class StockReorderTest(unittest.TestCase):
    def test_low_stock_is_reordered(self):
        self.assertEqual(order_quantity(item()), 38)

    def test_a_delivery_on_its_way_counts(self):
        self.assertEqual(order_quantity(item(on_order=38)), 0)
