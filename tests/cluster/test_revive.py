"""The quorum is lost for good, or every address changes at once."""

import signal

from harness import ClusterCase, job, workflow
from workloads import numbers


class Revival(ClusterCase):
    def setUp(self):
        super().setUp()
        self.cluster.form(3, workers=1, slots=0)
        self.worker = self.cluster.workers[0]
        self.checkpoints.hold("held")
        self.ended = self.submit(workflow({"a": job("seq 50000")})).ends()
        self.running = self.submit(workflow({"a": job("checkpoint held; echo kept")}))
        self.checkpoints.reached("held")
        self.cluster.settle()

    def revive(self, node):
        outcome = self.troupe("revive", "--data-dir", node.data)
        self.assertRegex(outcome.out + outcome.err, "lost")
        self.cluster.found(node)
        self.assertIs(self.cluster.status()["paused"], True)
        self.troupe("cluster", "resume")

    def assert_work_goes_on(self):
        self.checkpoints.release("held")
        self.assertEqual(self.running.ends().log(), "kept\n")
        self.assertEqual(self.ended.log(), numbers(1, 50000))
        self.runs_a_job_on(self.worker)
        self.assertEqual(self.checkpoints.arrivals, ["held"])

    def test_a_survivor_goes_on_alone_and_the_old_members_are_refused(self):
        *old, survivor = self.cluster.coordinators
        of_old = self.cluster.client_at(*old)
        for node in old:
            node.kill()
        self.assertIn("in use", self.troupe("revive", "--data-dir", survivor.data, code=1).err)
        survivor.kill()
        self.revive(survivor)
        self.assert_work_goes_on()

        # While the survivor is away, the old members make a quorum of their own, which gets no work done.
        self.assertEqual(survivor.stop(), 0)
        self.cluster.start(*old)
        stale = self.submit(workflow({"a": job("checkpoint never")}), troupe=of_old)
        stale.waits("a", "w1 is not connected")
        survivor.start()
        for node in old:
            self.assertRegex(node.gives_up(), "revoked|revived")
        self.runs_a_job_on(self.worker)
        self.assertEqual(self.checkpoints.arrivals, ["held"])

    def test_after_every_address_has_changed_one_is_revived_and_the_others_join_again(self):
        first, *others = self.cluster.coordinators
        for node in self.cluster.coordinators:
            node.kill()
            node.move_to(self.cluster.new_host())
        self.revive(first)
        self.cluster.configure(self.worker, {"coordinators": [first.address]})
        self.worker.process.send_signal(signal.SIGHUP)
        self.cluster.join("coordinator", *others)
        self.cluster.settle()
        first.kill()
        self.assert_work_goes_on()
