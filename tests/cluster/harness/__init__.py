"""Drives the real binaries, found in $TROUPE_BUILD, through the command line.

To run one file by hand, from tests/cluster: TROUPE_BUILD=../../build python3 -m unittest -v test_cancel
"""

from .case import Case, needs_root
from .client import BUILD, Client
from .node import Node
from .patience import wait_until
from .workflows import checkout, job, step, workflow

__all__ = ["BUILD", "Case", "Client", "Node", "checkout", "job", "needs_root", "step", "wait_until", "workflow"]
