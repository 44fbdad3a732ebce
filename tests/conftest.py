import os

import pytest

from support.command_line import Weft


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the slow cases on a software adapter too")


def pytest_collection_modifyitems(config, items):
    long = [item for item in items if item.get_closest_marker("long")]
    if long and not config.getoption("--long") and Weft().best_device()["kind"] == "software":
        for item in long:
            item.add_marker(pytest.mark.skip(reason="slow on a software adapter; pass --long"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("llama_cpp") and "WEFT_LLAMA_CPP" not in os.environ:
        pytest.fail("set WEFT_LLAMA_CPP to llama.cpp's bin folder, or deselect with -m 'not llama_cpp'")
    if item.get_closest_marker("node") and "WEFT_NODE" not in os.environ:
        pytest.fail("set WEFT_NODE to a prefix with Node.js and its openai package, or deselect with -m 'not node'")
    if item.get_closest_marker("nginx") and "WEFT_NGINX" not in os.environ:
        pytest.fail("set WEFT_NGINX to nginx's program, or deselect with -m 'not nginx'")
