def visible_to(query, user):
    query.where("deleted_at", None)
    if user["role"] == "admin":
        return
    query.where("shop_id", user["shops"])


def paginate(query, page, size=20):
    """Returns the page that was really used."""
    page = max(1, page)
    if "id" not in query.ordering:
        query.order_by("id")
    query.limit(size, (page - 1) * size)
    return page
