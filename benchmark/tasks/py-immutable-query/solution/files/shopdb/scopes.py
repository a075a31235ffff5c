def visible_to(query, user):
    query = query.where("deleted_at", None)
    return query if user["role"] == "admin" else query.where("shop_id", user["shops"])


def paginate(query, page, size=20):
    """Returns the new query and the page that was really used."""
    page = max(1, page)
    if "id" not in dict(query.ordering):
        query = query.order_by("id")
    return query.limit(size, (page - 1) * size), page
