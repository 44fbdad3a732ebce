"""PyTorch's own files give the same logits as safetensors, and their pickles are never executed."""

import json
import os
import shutil

import pytest
import torch

from support.reference import Reference


@pytest.fixture
def folder(llama, tmp_path):
    """A model's folder with no weights."""
    return shutil.copytree(llama.safetensors, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))


def _check(weft, model, path):
    Reference(model.model, model.ids(7)).check(weft.logits(path, model.ids(7)))


@pytest.mark.parametrize(
    ("family", "zipped"), [pytest.param("gpt2", False, marks=pytest.mark.long), ("llama3.2", True)]
)
def test_strided_views_and_tied_weights(weft, tiny, tmp_path, family, zipped):
    model = tiny(family)
    (model.save(tmp_path / "model") / "model.safetensors").unlink()
    state = model.model.state_dict()
    for name, tensor in state.items():
        if "mlp" in name and tensor.ndim == 2:
            state[name] = torch.cat([tensor.T, tensor.T]).to(model.family.stored_type)[tensor.shape[1] :].T
        elif tensor.ndim == 1:
            state[name] = torch.nn.Parameter(torch.stack([-tensor, tensor], 1).half()[:, 1])
    torch.save(state, tmp_path / "model/pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    _check(weft, model, tmp_path / "model")


@pytest.mark.long
def test_shards(weft, llama, folder):
    state = llama.model.state_dict()
    files = {name: f"pytorch_model-{index % 2}.bin" for index, name in enumerate(state)}
    for file in set(files.values()):
        torch.save({name: state[name] for name in state if files[name] == file}, folder / file)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": files}))
    _check(weft, llama, folder)


def test_training_checkpoint_named_by_its_path(weft, llama, folder):
    torch.save({"step": 3, "loss": 0.5, "model": llama.model.state_dict()}, folder / "last.pth", pickle_protocol=4)
    assert weft.json("inspect", folder / "last.pth")["parameters"] == llama.model.num_parameters()


@pytest.mark.parametrize("zipped", [False, True])
def test_code_in_a_pickle_is_refused_by_name(weft, folder, zipped):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "made"),)

    torch.save({"weight": MakesFolder()}, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    assert "mkdir" in weft.error("inspect", folder)
    assert not (folder / "made").exists()


@pytest.mark.parametrize("zipped", [False, True])
def test_damaged_file_fails_cleanly(weft, folder, zipped):
    file = folder / "pytorch_model.bin"
    torch.save({"a.weight": torch.ones(5, 77)[1:]}, file, _use_new_zipfile_serialization=zipped)
    whole = file.read_bytes()
    for kept in (100, 200, len(whole) - 30):
        file.write_bytes(whole[:kept])
        assert "truncated" in weft.error("inspect", folder)
    file.write_bytes(whole.replace(b"K\x04KM", b"K\x05KM"))  # The shape, as the pickle spells it.
    assert "does not fit" in weft.error("inspect", folder)
