"""Certificates that last for seconds."""

import time

from harness import ClusterCase, wait_until
from workloads import Stream

LIFETIME_SECONDS = 9


class Certificates(ClusterCase):
    def expiries(self):
        """In seconds, of the nodes whose certificates are short."""
        known = {name: (peer["certificate_expires_unix_ms"] or 0) / 1000 for name, peer in self.cluster.peers().items()}
        return {name: expiry for name, expiry in known.items() if 0 < expiry < time.time() + 2 * LIFETIME_SECONDS}

    def test_renewals_disturb_nothing_and_expired_certificates_heal_at_the_next_start(self):
        # With this takeover timeout, a busy machine is no cause for an election.
        self.cluster.form(3, workers=1, takeover_timeout="30s", election_timeout="1s",
                          certificate_lifetime=f"{LIFETIME_SECONDS}s")
        nodes = self.cluster.nodes
        wait_until(lambda: len(self.expiries()) == len(nodes), "every node has a short certificate")
        epoch = self.cluster.status()["epoch"]
        members = [node.etcd() for node in self.cluster.coordinators]
        seen = {node.name: set() for node in nodes}
        outlived = max(self.expiries().values())

        def renewed():
            for name, expiry in self.expiries().items():
                seen[name].add(expiry)
            return all(len(each) > 3 for each in seen.values()) and time.time() > outlived

        with Stream(self) as stream:
            wait_until(renewed, "every node has renewed three times")
            stream.advances()
        stream.verify()
        self.assertEqual(self.cluster.status()["epoch"], epoch)
        self.assertEqual([node.etcd() for node in self.cluster.coordinators], members)

        self.troupe("settings", "reset", "takeover-timeout")
        self.cluster.settle()
        for node in nodes:
            node.kill()
        expired = time.time() + LIFETIME_SECONDS + 1
        wait_until(lambda: time.time() > expired, "every certificate has expired")
        self.cluster.start(*nodes)
        for node in nodes:
            self.assertRegex(node.said(), r"certificate expired at \d{4}-", node.name)
        self.cluster.settle()
        self.runs_a_job_on(*nodes)
        stream.verify()
