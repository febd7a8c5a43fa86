"""Concurrency groups, and the reasons for which a job waits."""

from harness import Case, job, workflow


class GroupsOfRuns(Case):
    def enter(self, name, concurrency):
        """Starts work that stays at the checkpoint `name`."""
        self.checkpoints.hold(name)
        return self.submit(self.grouped(f"checkpoint {name}", concurrency))

    def grouped(self, script, concurrency):
        return workflow({"a": job(script)}, concurrency=concurrency)

    def test_a_group_holds_one_running_and_one_pending_and_the_newer_replaces_the_pending(self):
        first = self.enter("first", "deploy")
        self.checkpoints.reached("first")
        second = self.enter("second", "deploy")
        second.waits("a", first.id)
        third = self.enter("third", "DEPLOY")

        self.assertIn("concurrency group", second.ends("cancelled").job("a")["reason"])
        third.waits("a", first.id)
        self.checkpoints.release("first", "third")
        first.ends("success")
        third.ends("success")
        self.assertEqual(self.checkpoints.arrivals, ["first", "third"])

    def test_cancel_in_progress_cancels_the_holder(self):
        group = {"group": "ci-${{ github.ref }}", "cancel-in-progress": "${{ github.event_name == 'push' }}"}
        first = self.enter("first", group)
        self.checkpoints.reached("first")
        second = self.enter("second", group)

        self.assertIn(second.id, first.ends("cancelled").job("a")["reason"])
        self.checkpoints.release("second")
        second.ends("success")
        self.assertLessEqual(first.job("a")["ended_unix_ms"], second.job("a")["started_unix_ms"])

    def test_queue_max_lets_all_wait_and_runs_them_in_order(self):
        names = ["1", "2", "3", "4"]
        runs = [self.enter(name, {"group": "deploy", "queue": "max"}) for name in names]
        for run in runs[1:]:
            run.waits("a", runs[0].id)
        self.checkpoints.release(*names)
        for run in runs:
            run.ends("success")
        self.assertEqual(self.checkpoints.arrivals, names)

    def test_different_groups_do_not_meet(self):
        runs = [self.enter(name, {"group": name, "cancel-in-progress": True}) for name in ("left", "right")]
        self.checkpoints.reached("left", "right")
        self.checkpoints.release("left", "right")
        for run in runs:
            run.ends("success")

    def test_a_cancelled_member_gives_up_its_place(self):
        group = {"group": "deploy", "queue": "max"}
        holder, pending, last = (self.enter(name, group) for name in ("holder", "pending", "last"))
        self.checkpoints.reached("holder")
        for run in pending, holder:
            run.cancel()
            run.ends("cancelled")
        self.checkpoints.release("last")
        last.ends("success")
        self.assertEqual(self.checkpoints.arrivals, ["holder", "last"])


class GroupsOfJobs(GroupsOfRuns):
    def grouped(self, script, concurrency):
        return workflow({"a": job(script, concurrency=concurrency)})

    def test_legs_of_one_run_take_turns(self):
        run = self.submit(workflow({"a": job("checkpoint in", "checkpoint out", strategy={"matrix": {"n": [1, 2, 3]}},
                                             concurrency={"group": "one-at-a-time", "queue": "max"})}))
        run.ends("success")
        self.assertEqual(self.checkpoints.arrivals, ["in", "out"] * 3)

    def test_a_job_in_the_group_that_its_own_run_holds_ends_instead_of_waiting_for_ever(self):
        run = self.submit(workflow({"a": job(concurrency="deploy")}, concurrency="deploy"))
        self.assertIn("concurrency group", run.job_ends("a")["reason"])
        self.troupe("wait", run.id, code=1)


class Waiting(Case):
    def test_runs_of_one_workflow_with_no_group_run_side_by_side(self):
        self.start_node()
        self.checkpoints.hold("held")
        file = self.write(workflow({"a": job("checkpoint held")}))
        submits = [self.troupe.start("submit", "--wait", file) for _ in range(3)]
        self.checkpoints.reached("held", "held", "held")
        self.checkpoints.release("held")
        self.assertEqual(len({submit.finish().out for submit in submits}), 3)

    def test_a_job_waits_for_a_slot_and_says_so(self):
        self.start_node(slots=1)
        self.checkpoints.hold("held")
        self.submit(workflow({"a": job("checkpoint held")}))
        self.checkpoints.reached("held")
        second = self.submit(workflow({"a": job()}))
        second.waits("a", "alpha has 1 of 1 slots in use")
        self.assertIn("1 of 1 slots", self.troupe("status", second.id).out)
        self.checkpoints.release("held")
        self.assertEqual(second.ends().job("a")["waiting_reason"], "")

    def test_a_node_with_no_slots_runs_nothing_and_says_so(self):
        self.start_node(slots=0)
        self.submit(workflow({"a": job()})).waits("a", "no slots")

    def test_a_job_that_no_node_matches_names_the_label_and_holds_up_no_other(self):
        self.start_node("--label", "GPU", slots=1)
        run = self.submit(workflow({"a": job(runs_on=["linux", "fpga"]), "b": job(runs_on=["self-hosted", "gpu"])}))
        self.assertEqual(run.job_ends("b")["status"], "success")
        run.waits("a", "lacks the label 'fpga'")

    def test_run_fails_a_job_that_this_machine_can_never_take(self):
        self.assertIn("windows-latest", self.run_here(workflow({"a": job(runs_on="windows-latest")}), code=1).err)

    def test_run_keeps_to_its_slots(self):
        self.run_here(workflow({"a": job("checkpoint in", "checkpoint out", strategy={"matrix": {"n": [1, 2, 3]}})}),
                      "--slots", "1")
        self.assertEqual(self.checkpoints.arrivals, ["in", "out"] * 3)
