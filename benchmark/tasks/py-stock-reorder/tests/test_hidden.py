import unittest

from reorder import Item, order_quantity, purchase_list


def item(sku="A", on_hand=10, reserved=0, on_order=0, pack_size=1):
    return Item(sku, on_hand, reserved, on_order, 2, 7, pack_size)


class StockReorderTest(unittest.TestCase):
    def test_low_stock_is_reordered(self):
        self.assertEqual(order_quantity(item()), 38)

    def test_a_delivery_on_its_way_counts(self):
        self.assertEqual(order_quantity(item(on_order=38)), 0)

    def test_a_small_delivery_reduces_the_order(self):
        self.assertEqual(order_quantity(item(reserved=4, on_order=6)), 36)

    def test_at_the_reorder_point(self):
        self.assertEqual(order_quantity(item(on_order=10)), 28)
        self.assertEqual(order_quantity(item(on_order=11)), 0)

    def test_purchase_list_in_whole_packs(self):
        items = [item("C", pack_size=12), item("B", on_order=50), item("A", on_order=2, pack_size=12)]
        self.assertEqual(purchase_list(items), [("A", 36), ("C", 48)])
