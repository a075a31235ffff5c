from .query import Query
from .scopes import paginate, visible_to


def order_list(user, filters, sort=(), page=1):
    query = visible_to(Query("orders", ["id", "total"]), user)
    for column in sorted(filters):
        query = query.where(column, filters[column])
    for key in sort:
        query = query.order_by(key.lstrip("-"), key.startswith("-"))
    query, page = paginate(query, page)
    return {"page": page, "statement": query.build()}


def dashboard(user):
    base = visible_to(Query("orders"), user)
    unpaid = base.where("paid_at", None)
    latest = base.order_by("created_at", True).limit(5)
    largest = latest.order_by("total", True)
    return {"unpaid": unpaid.build(), "latest": latest.build(), "largest": largest.build()}
