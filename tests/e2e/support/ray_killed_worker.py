"""Answers prompts.json into replies.json with two replicas, and kills one of them midway."""

import json
import time
from pathlib import Path

import psutil
import ray

import weft.ray

rows, batch_size, options = json.loads(Path("prompts.json").read_text())
killed = Path("killed").absolute()


def hold_second_half(batch):
    while batch["id"][0].as_py() >= len(rows) // 2 and not killed.exists():
        time.sleep(0.05)
    return batch


def kill_a_replica():
    replicas = [child for child in psutil.Process().children(recursive=True) if "_Replica" in " ".join(child.cmdline())]
    replicas[0].kill()
    killed.touch()


dataset = ray.data.from_items(rows, override_num_blocks=len(rows) // batch_size)
dataset = dataset.map_batches(hold_second_half, batch_format="pyarrow", batch_size=None)
dataset = weft.ray.generate(dataset, "model", replicas=2, batch_size=batch_size, error_column="error", **options)
replies = []
for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
    replies += batch.to_pylist()
    if not killed.exists():
        kill_a_replica()
Path("replies.json").write_text(json.dumps(replies))
