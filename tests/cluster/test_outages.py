"""Coordinators go away, and come back."""

from harness import ClusterCase, job, step, wait_until, workflow
from workloads import numbers


class Outages(ClusterCase):
    def test_jobs_ride_out_the_loss_of_the_quorum_and_of_every_coordinator(self):
        self.cluster.form(3, workers=1, slots=0)
        worker = self.cluster.workers[0]
        self.checkpoints.hold("held", "alone")
        run = self.submit(workflow({"a": job(
            "echo before; checkpoint held; seq 9000; checkpoint alone; echo after; checkpoint last; exit 42",
            "checkpoint skipped", step("checkpoint cleanup", if_="failure()"))}))
        self.checkpoints.reached("held")

        survivor, *others = self.cluster.roles()
        for node in others:
            node.kill()
        asked = self.cluster.client_at(survivor)
        wait_until(lambda: asked("cluster", "status", code=None).code == 1, "the survivor knows that it has no quorum")
        write = asked.start("submit", self.write(workflow({"b": job("checkpoint refused")})))
        self.checkpoints.release("held")
        self.checkpoints.reached("alone")

        status = asked("cluster", "status", "--json", code=1).json
        self.assertEqual((status["quorum"], status["answered_by"]), (False, survivor.name))
        self.assertEqual([each["name"] for each in status["coordinators"] if each["reachable"]], [survivor.name])
        self.assertIs(asked("peer", "list", "--json").json["stale"], True)
        self.assertRegex(write.finish(code=3).err, "no leader")

        survivor.kill()
        self.checkpoints.release("alone")
        self.checkpoints.reached("last")
        self.cluster.start(*self.cluster.coordinators)
        run.ends("failure")
        self.assertEqual(run.job("a")["steps"][0]["exit_code"], 42)
        self.assertEqual(run.log(), f"before\n{numbers(1, 9000)}after\n")

        self.runs_a_job_on(worker)
        self.assertEqual(self.checkpoints.arrivals, ["held", "alone", "last", "cleanup"])

    def test_clients_and_logs_outlive_the_leader_that_issued_the_profile(self):
        self.cluster.form(3, workers=1, slots=0)
        founder, follower, _ = self.cluster.coordinators
        self.troupe("cluster", "hand-over", founder.name)
        self.checkpoints.hold("first", "second")
        run = self.submit(workflow({
            "ended": job("seq 50000"),
            "live": job("seq 5000; checkpoint first; seq 5001 9000; checkpoint second; seq 9001 12000",
                        needs="ended")}))
        clients = [self.cluster.client_at(founder), self.cluster.client_at(follower)]
        follows = [client.start("logs", run.id, "live", "--follow", "--raw") for client in clients]
        wait = self.troupe.start("wait", run.id)

        def printed(last):
            wait_until(lambda: all(each.out().endswith(b"\n%d\n" % last) for each in follows), f"{last} is printed")

        printed(5000)
        founder.kill()
        self.checkpoints.release("first")
        printed(9000)
        self.checkpoints.release("second")
        wait.finish()
        for follow in follows:
            self.assertEqual(follow.finish().out, numbers(1, 12000))

        self.cluster.workers[0].kill()
        self.assertEqual(run.log(), numbers(1, 50000) + numbers(1, 12000))

        # The founder was down when the second log was stored.
        founder.start()
        self.cluster.drop(self.cluster.workers[0])
        wait_until(lambda: not self.cluster.members()[founder.name]["missing_blobs"], "the founder has every log")
        follower.kill()
        self.assertEqual(clients[0]("logs", run.id, "--raw").out, numbers(1, 50000) + numbers(1, 12000))

    def test_a_leader_hands_over_when_asked_and_when_it_stops(self):
        # No election could come in time to stand in for a hand-over.
        self.cluster.form(3, takeover_timeout="60s")
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("checkpoint held; echo done", runs_on="c1")}))
        self.checkpoints.reached("held")
        for name in "c2", "c3":
            self.assertEqual(self.troupe("cluster", "hand-over", name, "--json").json, {"leader": name})
            self.assertEqual([each for each, peer in self.cluster.peers().items() if peer["leader"]], [name])
        self.assertIn("c9", self.troupe("cluster", "hand-over", "c9", code=1).err)
        self.assertNotEqual(self.troupe("cluster", "hand-over", "--json").json["leader"], "c3")

        leader = self.cluster.leader()
        member = leader.etcd()
        self.assertEqual(leader.stop(), 0)
        self.assertRegex(leader.said(), "stages finished: .*intake.*hand-over.*closing")
        self.assertEqual((member is None, leader.etcd()), (False, None))
        self.troupe("token", "create", "--role", "worker")
        self.assertIsNot(self.cluster.leader(), leader)

        leader.start()
        self.checkpoints.release("held")
        self.assertEqual(run.ends().log(), "done\n")
        self.assertEqual(self.checkpoints.arrivals, ["held"])
