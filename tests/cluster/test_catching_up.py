"""A coordinator has missed much of the journal, or has lost what it had."""

import shutil

from harness import ClusterCase, job, step, wait_until, workflow
from harness.files import bytes_under, paths_under
from workloads import Stream, numbers

MEBIBYTE = 1 << 20
ENTRIES_KEPT_FOR_THE_ABSENT = 2000


def etcd_database_bytes(node):
    return sum(bytes_under(path) for path in paths_under(node.data / "etcd") if path.name == "snap")


class CatchingUp(ClusterCase):
    def setUp(self):
        super().setUp()
        self.cluster.form(3, workers=1, slots=0)

    def stands_in_for_the_leader(self, node):
        """The quorum needs it, and all is read from its store."""
        self.cluster.settle()
        self.troupe("cluster", "hand-over", node.name)
        next(other for other in self.cluster.coordinators if other is not node).kill()
        self.runs_a_job_on(*self.cluster.workers)

    def test_the_journal_is_trimmed_and_one_that_was_away_catches_up_from_a_checkpoint(self):
        leader, _, absent = self.cluster.roles()
        absent.kill()

        # Summaries ride in the journal, which is kept for a while for the one that is away.
        summary = step('head -c 600000 /dev/urandom | base64 > "$GITHUB_STEP_SUMMARY"')
        bulky = self.submit(workflow({name: job(*[summary] * 20, "seq 20000") for name in "ab"})).ends()
        wait_until(lambda: etcd_database_bytes(leader) > 24 * MEBIBYTE, "etcd holds the summaries")

        bulk_ends_at = self.cluster.members()[leader.name]["applied"]
        chatter = workflow({"a": job(strategy={"matrix": {"leg": list(range(250))}})})
        while self.cluster.members()[leader.name]["applied"] < bulk_ends_at + ENTRIES_KEPT_FOR_THE_ABSENT + 100:
            self.submit(chatter).ends()

        # A member gives its unused space back soon after its start, and once a minute from then on.
        self.assertEqual(leader.stop(), 0)
        leader.start()
        wait_until(lambda: 0 < etcd_database_bytes(leader) < 12 * MEBIBYTE, "etcd is small again")

        absent.start()
        absent.says("checkpoint")
        self.stands_in_for_the_leader(absent)
        self.assertEqual(bulky.log(), numbers(1, 20000) * 2)
        self.assertGreater(len(bulky.job("b")["steps"][19]["summary"]), 600000)

    def test_one_that_lost_its_etcd_data_is_seated_afresh_and_one_on_a_new_address_keeps_its_seat(self):
        wiped, moved, _ = self.cluster.roles()
        with Stream(self) as stream:
            stream.advances()
            wiped.kill()
            wait_until(lambda: not wiped.etcd(), "its member has died with it")
            shutil.rmtree(wiped.data / "etcd")
            wiped.start()
            wait_until(wiped.etcd, "it has a member again")
            self.cluster.settle()

            moved.kill()
            moved.move_to(self.cluster.new_host())
            moved.start()
            wait_until(lambda: self.cluster.members()[moved.name]["address"] == moved.address, "the address is known")
            self.cluster.settle()
            stream.advances()

        # These two are the quorum now.
        next(node for node in self.cluster.coordinators if node not in (wiped, moved)).kill()
        self.runs_a_job_on(*self.cluster.workers)
        stream.verify()
