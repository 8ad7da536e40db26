import numpy as np
import pandas as pd
import pytest

from dbstar import Agent
from tests.methods.data import sales, store


@pytest.fixture(scope="session")
def orders():
    """From May 2025 most of the East's orders are lost. Phone orders are dearer, and cancelled more."""
    rows = sales(start="2023-01-01", daily=30).query(
        "not (day >= '2025-05-01' and region == 'East' and luck < 0.9)"
    )
    random = np.random.default_rng(1)
    return rows.assign(
        order_id=np.arange(len(rows)),
        shop_id=rows.region.map({"North": 1, "South": 2, "East": 3, "West": 4}),
        amount=rows.amount + 5 * (rows.channel == "Phone"),
        weight=(rows.amount / 10 + random.normal(0, 2, len(rows))).round(2),
        is_gift=random.random(len(rows)) < 0.3,
        packing_minutes=(random.gamma(4, 1, len(rows)) + (rows.channel == "Store")).round(1),
        status=np.where(
            random.random(len(rows)) < 0.1 + 0.05 * (rows.channel == "Phone"), "cancelled", "paid"
        ),
    )


@pytest.fixture(scope="session")
def orders_path(orders, tmp_path_factory):
    shops = pd.DataFrame({"shop_id": [1, 2, 3, 4], "region": ["North", "South", "East", "West"]})
    path = tmp_path_factory.mktemp("orders") / "orders.duckdb"
    return store(path, orders=orders.drop(columns=["region", "luck"]), shops=shops)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def agent(orders_path, home):
    with Agent(orders_path, home=home) as agent:
        yield agent
