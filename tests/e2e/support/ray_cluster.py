"""Runs a Python program on a Ray cluster of its own, which uses only loopback."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PATIENCE_SECONDS = 600


def run_on_ray(program, folder):
    import weft

    # Without this file, Ray asks the clouds' metadata servers where it runs, even with its statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    environment = os.environ | {
        "HOME": str(folder),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PYTHONPATH": str(Path(weft.__file__).parents[1]),
        "HF_HUB_OFFLINE": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this means loopback only.
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    result = subprocess.run(
        [sys.executable, "-P", __file__],
        input=program,
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stderr[-6000:]


if __name__ == "__main__":
    import ray

    with (
        tempfile.TemporaryDirectory() as logs,  # Its sockets need a short path.
        ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=1 << 28, _temp_dir=logs),
    ):
        exec(sys.stdin.read(), {"__name__": "__main__"})
