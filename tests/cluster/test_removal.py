"""Forgetting and revoking peers and profiles."""

from harness import ClusterCase, job, step, wait_until, workflow


class Removal(ClusterCase):
    def outcome(self, verb, name):
        answer = self.troupe("peer", verb, name, "--json", code=None)
        self.assertEqual(answer.code, 0 if answer.json["outcome"] == "forgotten" else 1)
        self.assertIn(name, answer.json["detail"])
        return answer.json["outcome"]

    def test_a_worker_is_forgotten_only_once_it_is_gone_and_revoked_at_once(self):
        self.cluster.form(1, workers=2, slots=0)
        returning, gone = self.cluster.workers
        self.assertEqual([self.outcome(verb, "w9") for verb in ("forget", "remove", "revoke")], ["not-found"] * 3)
        self.assertEqual([self.outcome(verb, "w1") for verb in ("forget", "remove")], ["connected"] * 2)
        returning.kill()
        wait_until(lambda: self.outcome("forget", "w1") == "recent", "the worker is missed")
        returning.start()

        self.cluster.set(lost_link_grace="2s")
        gone.kill()
        wait_until(lambda: self.outcome("forget", "w2") == "forgotten", "the worker is forgotten")
        self.troupe("settings", "reset", "lost-link-grace")
        self.assertEqual(self.outcome("forget", "w2"), "not-found")
        gone.spawn()
        self.assertIn("revoked", gone.gives_up())

        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("checkpoint held")}))
        self.checkpoints.reached("held")
        self.assertEqual(self.outcome("revoke", "w1"), "forgotten")
        self.assertIn("revoked", returning.gives_up())
        self.assertIn("w1 was removed", run.ends("failure").job("a")["reason"])
        self.assertEqual(list(self.cluster.peers()), ["c1"])

        self.runs_a_job_on(self.cluster.add_worker("w1"))

    def test_a_voter_is_revoked_only_while_the_quorum_can_spare_it(self):
        self.cluster.form(3)
        leader, needed, absent = self.cluster.roles()
        absent.kill()
        wait_until(lambda: not self.cluster.peers()[absent.name]["connected"], "the coordinator is missed")
        self.assertEqual(self.outcome("revoke", needed.name), "error")
        absent.start()
        self.cluster.settle()

        self.assertEqual(self.outcome("revoke", leader.name), "forgotten")
        self.assertIn("revoked", leader.gives_up())
        self.cluster.drop(leader)
        self.cluster.settle()
        self.runs_a_job_on(needed, absent)

    def test_rotating_a_profile_revokes_every_other(self):
        self.cluster.form(1)
        node = self.cluster.leader()
        copy = self.cluster.client_at(node)
        self.troupe("profile", "rotate")
        self.assertIn("revoked", copy("runs", code=1).err)
        node.kill()
        node.start()
        self.troupe("runs")
        self.assertIn("revoked", copy("runs", code=1).err)

    def test_forgetting_a_coordinator_rotates_the_keys_and_breaks_no_profile_and_no_secret(self):
        self.cluster.form(3, workers=1)
        founder = self.cluster.coordinators[0]
        worker = self.cluster.workers[0]
        self.troupe("secret", "set", "TOKEN", stdin="made-up-value")
        generation = self.cluster.status()["key_generation"]
        (sealed,) = self.troupe("secret", "list", "--json").json["secrets"]
        self.troupe("cluster", "hand-over", "c2")

        # The worker sleeps through the rotation.
        worker.stop()
        self.cluster.set(lost_link_grace="2s")
        founder.kill()
        wait_until(lambda: self.outcome("forget", "c1") == "forgotten", "the coordinator is forgotten")
        self.troupe("settings", "reset", "lost-link-grace")
        self.cluster.drop(founder)
        wait_until(lambda: self.cluster.status()["key_generation"] > generation, "the keys are new")
        wait_until(lambda: any("no longer trusted" in node.said() for node in self.cluster.coordinators),
                   "the old keys count no more")
        wait_until(lambda: self.troupe("secret", "list", "--json").json["secrets"][0]["key"] > sealed["key"],
                   "the secret is sealed anew")

        founder.spawn()
        self.assertRegex(founder.gives_up(), "revoked|removed")
        worker.start()
        self.cluster.add_coordinator("c4")
        self.cluster.settle()
        self.troupe("cluster", "hand-over", "c4")
        check = step('test "$VALUE" = "$(echo eulav-pu-edam | rev)"', env={"VALUE": "${{ secrets.TOKEN }}"})
        self.submit(workflow({node.name: job(check, runs_on=node.name) for node in self.cluster.nodes})).ends()
