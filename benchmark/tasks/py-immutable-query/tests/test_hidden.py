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

    def test_arguments_and_results_are_detached(self):
        columns, ids = ["a"], [1]
        query = Query("t", columns).where("id", ids)
        columns.append("b")
        ids.append(2)
        query.build()[1].append(3)
        query.order_by("a")
        query.limit(1)
        self.assertEqual(query.build(), ("SELECT a FROM t WHERE id IN (?)", [1]))

    def test_equality_follows_the_sql(self):
        self.assertEqual(len({Query("t").where("a", []), Query("t", ["*"]).where("b", [])}), 1)
        self.assertNotEqual(Query("t").order_by("a").order_by("b"), Query("t").order_by("b").order_by("a"))
        self.assertNotEqual(Query("t").where("a", 1), Query("t").where("a", 2))
        self.assertNotEqual(Query("t"), "t")

    def test_attributes_are_frozen(self):
        query = Query("t")
        for name in ("table", "anything"):
            with self.assertRaises(AttributeError):
                setattr(query, name, 1)
            with self.assertRaises(AttributeError):
                delattr(query, name)
        self.assertFalse(hasattr(query, "copy"))

    def test_ordering_and_limits_are_replaced_in_place(self):
        query = Query("t").order_by("a").order_by("b").order_by("a", True).limit(5, 5).limit(0)
        self.assertEqual(query.build()[0], "SELECT * FROM t ORDER BY a DESC, b LIMIT 0")
        with self.assertRaises(ValueError):
            query.limit(-1)

    def test_scopes_return_queries(self):
        self.assertEqual(visible_to(Query("t"), ADMIN), Query("t").where("deleted_at", None))
        self.assertEqual(paginate(Query("t"), -3, 7), (Query("t").order_by("id").limit(7), 1))

    def test_sorted_and_filtered_list(self):
        sql = "SELECT id, total FROM orders WHERE deleted_at IS NULL AND a = ? AND b = ? ORDER BY id DESC, total LIMIT 20 OFFSET 40"
        self.assertEqual(order_list(ADMIN, {"b": 0, "a": "x"}, ["-id", "total"], 3), {"page": 3, "statement": (sql, ["x", 0])})

    def test_dashboard_is_unchanged(self):
        base = "SELECT * FROM orders WHERE deleted_at IS NULL"
        self.assertEqual(dashboard(ADMIN), {
            "unpaid": (base + " AND paid_at IS NULL", []),
            "latest": (base + " ORDER BY created_at DESC LIMIT 5", []),
            "largest": (base + " ORDER BY created_at DESC, total DESC LIMIT 5", []),
        })
