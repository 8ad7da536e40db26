import pytest

from dbstar import Agent
from tests.shop import TODAY


@pytest.fixture
def ask(shop_path):
    def ask(question="What is the total amount?", *, settings=None, **options):
        with Agent(data=shop_path, **(settings or {})) as agent:
            return agent.ask(question, as_of=TODAY, **options)

    return ask
