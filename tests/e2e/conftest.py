import functools

import pytest
import torch
import transformers

from support.command_line import Weft
from support.real_models import RealModel
from support.tiny_models import TinyModel
from support.tiny_translators import TinyTranslator

torch.set_num_threads(1)  # The tests run side by side.
transformers.logging.disable_progress_bar()


@pytest.fixture
def weft(tmp_path):
    return Weft(tmp_path)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Returns the TinyModel of a family."""
    return functools.cache(lambda name: TinyModel(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def translator(tmp_path_factory):
    """Returns the TinyTranslator of a family."""
    return functools.cache(lambda name: TinyTranslator(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def llama(tiny):
    return tiny("llama3.1")


@pytest.fixture(scope="session")
def real():
    """Returns the RealModel of a hub name or a path."""
    return functools.cache(RealModel)
