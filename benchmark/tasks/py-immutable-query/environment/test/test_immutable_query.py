import unittest

from shopdb import Query
from shopdb.reports import dashboard, order_list
from shopdb.scopes import paginate, visible_to

ADMIN = {"role": "admin"}
CLERK = {"role": "clerk", "shops": [1, 2]}


class ImmutableQueryTest(unittest.TestCase):
    def test_where_returns_a_new_query(self):
        base = Query("t")
        self.assertEqual(base.where("a", 1).build(), ("SELECT * FROM t WHERE a = ?", [1]))
        self.assertEqual(base.build(), ("SELECT * FROM t", []))

    def test_order_list(self):
        sql = "SELECT id, total FROM orders WHERE deleted_at IS NULL AND shop_id IN (?, ?) ORDER BY id LIMIT 20"
        self.assertEqual(order_list(CLERK, {}), {"page": 1, "statement": (sql, [1, 2])})
