"""Coordinators join and leave while jobs run."""

import time

from harness import ClusterCase, wait_until
from workloads import Stream


class Growth(ClusterCase):
    def seats(self):
        return sorted(each["seat"] for each in self.cluster.members().values())

    def test_one_coordinator_grows_to_five_and_shrinks_to_one_again(self):
        self.cluster.form(1)
        self.assertEqual((self.cluster.status()["journal"], self.cluster.leader().etcd()), ("local", None))
        with Stream(self) as stream:
            stream.advances()
            for count, voters in (2, 1), (3, 3), (4, 3), (5, 5):
                self.cluster.add_coordinator(f"c{count}")
                self.cluster.settle()
                self.assertEqual(self.seats(), ["learner"] * (count - voters) + ["voter"] * voters)
                stream.advances()
            self.assertEqual(self.cluster.status()["journal"], "etcd")

            pair = self.cluster.roles()[:2]
            for node in pair:
                node.kill()
            stream.advances()
            self.cluster.start(*pair)
            self.cluster.settle()

            # Leaders and followers leave in turn.
            for place in 0, 1, 0, 1:
                node = self.cluster.roles()[place]
                self.troupe("peer", "drain", node.name, "--wait")
                self.assertEqual(self.troupe("peer", "remove", node.name, "--json").json["outcome"], "forgotten")
                self.assertRegex(node.gives_up(), "revoked|removed")
                self.cluster.drop(node)
                self.cluster.settle()
                stream.advances()
        stream.verify()
        self.assertEqual(self.seats(), ["voter"])
        self.assertIn("last coordinator", self.troupe("peer", "revoke", self.cluster.leader().name, code=1).out)

    def test_a_crash_at_any_point_of_the_move_from_the_local_journal_loses_nothing(self):
        self.cluster.form(1, workers=1, slots=0)
        founder = self.cluster.leader()
        second = self.cluster.machine("c2", slots=0)
        second.token = self.cluster.token("coordinator")
        with Stream(self) as stream:
            stream.advances()
            second.spawn()
            # Each crash comes later in the move, until one comes after it.
            delay = 0.02
            while not second.etcd():
                founder.says("starting its etcd member")
                moment = time.monotonic() + delay
                wait_until(lambda: time.monotonic() > moment or second.etcd(), "the crash is due")
                founder.kill()
                founder.spawn()
                delay *= 1.4
            second.says("is ready")
            self.cluster.coordinators.append(second)
            self.cluster.add_coordinator("c3", slots=0)
            self.cluster.settle()
            founder.kill()
            stream.advances()
        stream.verify()
