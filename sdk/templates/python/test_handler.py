from handler import hello

from wasmill.testing import Test


def test_greets_by_name():
    assert Test().run(hello, {"name": "Ada"}) == "Hello, Ada!"
