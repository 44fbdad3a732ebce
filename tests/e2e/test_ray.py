"""`weft.ray` on a real cluster on this machine."""

import json
from types import SimpleNamespace

import pytest

import weft
from support.corpus import english_text
from support.docs import ROOT
from support.ray_cluster import run_on_ray
from support.tiny_embedders import tiny_embedder

GREEDY = {"raw": True, "temperature": 0, "max_tokens": 6}


def test_a_killed_worker_loses_and_doubles_no_row(llama, tmp_path):
    words, batch_size, null, too_long = english_text().split(), 4, 5, 30
    rows = [{"id": index, "prompt": " ".join(words[3 * index : 3 * index + 3])} for index in range(32)]
    rows[null]["prompt"], rows[too_long]["prompt"] = None, " ".join(words[:200])
    (tmp_path / "model").symlink_to(llama.safetensors)
    (tmp_path / "prompts.json").write_text(json.dumps([rows, batch_size, GREEDY | {"load": {"context": 64}}]))

    run_on_ray((ROOT / "tests/e2e/support/ray_killed_worker.py").read_text(), tmp_path)

    replies = sorted(json.loads((tmp_path / "replies.json").read_text()), key=lambda row: row["id"])
    assert [{"id": row["id"], "prompt": row["prompt"]} for row in replies] == rows
    assert [row["id"] for row in replies if row["reply"] is None] == [null, too_long]
    assert [row["id"] for row in replies if row["error"]] == [too_long]
    assert "64" in replies[too_long]["error"]
    model = weft.load(llama.safetensors, context=64)
    for start in (0, 8, 12, 16, 20, 24):  # The batches with no odd row, which round as they do here.
        batch = replies[start : start + batch_size]
        expected = model.generate_batch([row["prompt"] for row in batch], **GREEDY)
        assert [(row["reply"], row["reply_finish_reason"]) for row in batch] == [(r, r.finish_reason) for r in expected]


@pytest.mark.long
def test_translation_and_embedding(translator, tmp_path):
    texts = ["The cat sat down. It slept.", "", "Naïve café 🙂"]
    (tmp_path / "translator").symlink_to(translator("marian").folder)
    tiny_embedder(tmp_path)
    program = f"""
import json, pathlib, ray, weft.ray
rows = weft.ray.translate(ray.data.from_items([{{"text": text}} for text in {texts}]), "translator", beam=2)
pathlib.Path("rows.json").write_text(json.dumps(weft.ray.embed(rows, "model").take_all()))
"""
    run_on_ray(program, tmp_path)

    rows = {row["text"]: row for row in json.loads((tmp_path / "rows.json").read_text())}
    assert [rows[text]["translation"] for text in texts] == weft.load(tmp_path / "translator").translate(texts, beam=2)
    for text, vector in zip(texts, weft.load(tmp_path / "model").embed(texts), strict=True):
        assert rows[text]["embedding"] == pytest.approx(vector, abs=1e-5)


def test_a_replica_takes_the_gpu_that_ray_gave_it(monkeypatch):
    from weft import ray as stages

    def device_for(assigned, *kinds):
        context = SimpleNamespace(get_accelerator_ids=lambda: {"GPU": assigned})
        monkeypatch.setattr(stages.ray, "get_runtime_context", lambda: context)
        monkeypatch.setattr(stages, "list_devices", lambda: [SimpleNamespace(name=kind, kind=kind) for kind in kinds])
        return stages._assigned_device()

    assert device_for(["1"], "discrete", "discrete", "software") == "1"
    for assigned in ("1", "GPU-5d1c"):
        with pytest.raises(weft.DeviceError, match=f"GPU {assigned}"):
            device_for([assigned], "discrete", "software")
    with pytest.warns(UserWarning, match="on the CPU"):
        assert device_for([], "software") == ""
    with pytest.raises(TypeError, match="max_token"):
        stages.generate(None, "model", max_token=1)
