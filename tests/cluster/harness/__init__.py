"""Drives the real binaries, found in $TROUPE_BUILD, through the command line.

To run one file by hand, from tests/cluster: TROUPE_BUILD=../../build python3 -m unittest -v test_cancel
A failure shows the last 30 lines of each node's log, or TROUPE_LOG_LINES.
"""

from .case import Case, needs_root
from .client import BUILD, Client, Run
from .cluster import Cluster, ClusterCase
from .node import Node
from .patience import wait_until
from .workflows import checkout, job, step, workflow

__all__ = ["BUILD", "Case", "Client", "Cluster", "ClusterCase", "Node", "Run", "checkout", "job", "needs_root", "step",
           "wait_until", "workflow"]
