"""A node that dies again and again under load loses nothing and repeats nothing.

A seed fixes the moments of the faults. TROUPE_SEED=N starts from another.
"""

import os
import random

import faults
from harness import Case
from workloads import Relay

FIRST_SEED = int(os.environ.get("TROUPE_SEED", 1))
ROUNDS = 20


class Crashes(Case):
    def endure(self, workload, fault, times, seed):
        node = self.start_node()
        self.checkpoints.admit(0)
        run = self.submit(workload.workflow())
        faults.strike(fault, node, self.checkpoints, workload.checkpoints, times, random.Random(seed))
        workload.verify(self, run.ends("success"), self.checkpoints.arrivals)

    def test_500_jobs_ride_out_20_crashes(self):
        self.endure(Relay(500), faults.crash, 20, FIRST_SEED)

    def test_200_jobs_ride_out_10_shutdowns(self):
        self.endure(Relay(200), faults.shut_down, 10, FIRST_SEED)


def add_round(seed):
    def test(self):
        self.endure(Relay(500), faults.crash, 3, seed)

    setattr(Crashes, f"test_500_jobs_ride_out_the_crashes_of_seed_{seed:02}", test)


for each in range(FIRST_SEED, FIRST_SEED + ROUNDS):
    add_round(each)
