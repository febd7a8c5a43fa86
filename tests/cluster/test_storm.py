"""Three coordinators and two workers lose nothing and repeat nothing, whatever happens to them under load.

TROUPE_FAULTS=N sets the number of faults, and TROUPE_SEED=N their order and their victims.
"""

import itertools
import os
import random
import sys
import time

import faults
from harness import ClusterCase, needs_root
from harness.namespaces import Network
from workloads import Stream

SEED = int(os.environ.get("TROUPE_SEED", 1))
FAULTS = int(os.environ.get("TROUPE_FAULTS", len(faults.OF_A_CLUSTER)))


@needs_root
class Storm(ClusterCase):
    host = Network.HUB

    def setUp(self):
        self.network = Network()
        self.addCleanup(self.network.close)
        super().setUp()

    def test_every_acknowledged_run_succeeds_once_with_its_whole_log(self):
        self.cluster.form(3, workers=2)
        clients = [self.cluster.client_at(*order) for order in itertools.permutations(self.cluster.coordinators)]
        with Stream(self, clients, pause_seconds=0.2) as stream:
            stream.advances()
            for name in faults.storm(self.cluster, FAULTS, random.Random(SEED), stream.advances):
                print(time.strftime("\n%T"), name, end=" ", file=sys.stderr, flush=True)
            self.cluster.settle()
        print(f"\n{stream.verify()} runs through {FAULTS} faults of seed {SEED}", end=" ", file=sys.stderr)
        self.runs_a_job_on(*self.cluster.nodes)
