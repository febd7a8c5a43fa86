"""A coordinator's disk fills up."""

import random

from harness import ClusterCase, job, needs_root, processes, wait_until, workflow
from harness.namespaces import SmallDisk
from workloads import Stream

MEBIBYTE = 1 << 20


@needs_root
class FullDisk(ClusterCase):
    def setUp(self):
        super().setUp()
        self.disk = SmallDisk(self.scratch / "disk", 400)
        self.addCleanup(self.disk.close)
        self.addCleanup(processes.kill_descendants)
        self.chance = random.Random(1)

    def fill_until(self, condition, what):
        """The stores set some space aside, so something must use that up."""
        def reached():
            if writes and writes[0].process.poll() is not None:
                writes.pop().finish(code=None)
                self.disk.fill()
            if not writes:
                writes.append(self.troupe.start("secret", "set", "PADDING", stdin=self.chance.randbytes(30000).hex()))
            return condition()

        writes = []
        self.disk.fill(spare_bytes=self.chance.randrange(MEBIBYTE // 8))
        wait_until(reached, what)
        for write in writes:
            write.process.kill()
            write.finish(code=None)

    def endure(self, node, stream):
        for _ in range(3):
            stream.advances()
            self.fill_until(lambda: not node.running, "the node exits")
            self.assertIn("No space left", node.gives_up())
            self.disk.free()
            node.start()
        stream.advances()

    def test_a_lone_coordinator_exits_and_comes_back_with_all_that_it_acknowledged(self):
        node = self.cluster.found(self.cluster.machine("c1", slots=0, data=self.disk.path / "data"))
        self.cluster.add_worker("w1", slots=4)
        with Stream(self) as stream:
            self.endure(node, stream)
        stream.verify()

    def test_jobs_on_the_full_disk_may_fail_but_end_and_are_not_repeated(self):
        node = self.cluster.found(self.cluster.machine("c1", slots=4, data=self.disk.path / "data"))
        with Stream(self) as stream:
            self.endure(node, stream)
        stream.verify(jobs_may_fail=True)
        self.runs_a_job_on(node)

    def test_two_coordinators_go_on_without_the_third_which_catches_up_once_it_has_space(self):
        self.cluster.form(2, workers=1, slots=0)
        third = self.cluster.add_coordinator("c3", slots=0, data=self.disk.path / "data")
        self.cluster.settle()
        self.troupe("cluster", "hand-over", "c3")
        with Stream(self) as stream:
            stream.advances()
            self.fill_until(lambda: not third.running, "the node exits")
            self.assertIn("No space left", third.gives_up())
            stream.advances()
            self.disk.free()
            third.start()
            self.cluster.settle()
        self.cluster.coordinators[0].kill()
        self.submit(workflow({"a": job()})).ends()
        stream.verify()
