from .query import Query
from .scopes import paginate, visible_to


def order_list(user, filters, sort=(), page=1):
    query = Query("orders", ["id", "total"])
    visible_to(query, user)
    for column in sorted(filters):
        query.where(column, filters[column])
    for key in sort:
        query.order_by(key.lstrip("-"), key.startswith("-"))
    page = paginate(query, page)
    return {"page": page, "statement": query.build()}


def dashboard(user):
    base = Query("orders")
    visible_to(base, user)
    unpaid = base.copy().where("paid_at", None)
    latest = base.order_by("created_at", True)
    latest.limit(5)
    largest = base.copy().order_by("total", True)
    return {"unpaid": unpaid.build(), "latest": latest.build(), "largest": largest.build()}
