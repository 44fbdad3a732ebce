"""Makes a program's GPU, memory or disk fail. tests/tools/faults.cpp lists the faults."""

import os

from support.command_line import Weft

NO_DEBUGGING = {"RUST_BACKTRACE": "0", "WEFT_DUMP_WGSL": os.devnull}


def with_fault(fault):
    """Environment variables for a fault such as "lost:3", or "lost:PATH" for one that is due once PATH exists."""
    return {"LD_PRELOAD": str(Weft().folder / "weft_faults.so"), "WEFT_FAULT": fault} | NO_DEBUGGING
