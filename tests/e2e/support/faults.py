"""Makes a program's GPU, memory or disk fail. tests/tools/faults.cpp lists the faults."""

from support.command_line import Weft


def with_fault(fault):
    """Environment variables for a fault such as "lost:3", or "lost:PATH" for one that is due once PATH exists."""
    return {"LD_PRELOAD": str(Weft().folder / "weft_faults.so"), "WEFT_FAULT": fault}
