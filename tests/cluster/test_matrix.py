"""`strategy`."""

import json

from harness import Case, job, step, workflow

PRINT_MATRIX = step('echo "$MATRIX,"', env={"MATRIX": "${{ toJSON(matrix) }}"})


def legs(count, **keys):
    return {"matrix": {"n": list(range(1, count + 1))}} | {key.replace("_", "-"): keys[key] for key in keys}


class Matrix(Case):
    def combinations_in(self, run):
        return json.loads("[" + run.ends().log("a").rstrip(",\n") + "]")

    def expand(self, matrix):
        return self.combinations_in(self.submit(workflow({"a": job(PRINT_MATRIX, strategy={"matrix": matrix})})))

    def test_lists_are_multiplied_and_jobs_are_named_for_their_values(self):
        run = self.submit(workflow({"a": job(strategy={"matrix": {"os": ["x", "y"], "v": [1, 2]}}),
                                    "b": job(name="Leg ${{ matrix.n }}", strategy=legs(2))})).ends()
        self.assertEqual(list(run.results()), ["a (x, 1)", "a (x, 2)", "a (y, 1)", "a (y, 2)", "Leg 1", "Leg 2"])

    def test_an_include_extends_the_combinations_that_it_matches_or_else_is_a_new_one(self):
        self.assertEqual(self.expand({
            "cc": ["gcc", "clang"], "std": [20, 23],
            "include": [{"opt": 1}, {"opt": 2, "std": 23}, {"cc": "gcc", "lto": True}, {"cc": "icc"},
                        {"cc": "icc", "std": 20}],
        }), [{"cc": "gcc", "std": 20, "opt": 1, "lto": True}, {"cc": "gcc", "std": 23, "opt": 2, "lto": True},
             {"cc": "clang", "std": 20, "opt": 1}, {"cc": "clang", "std": 23, "opt": 2},
             {"cc": "icc"}, {"cc": "icc", "std": 20}])

    def test_exclude_comes_before_include_and_may_name_some_keys(self):
        self.assertEqual(self.expand({"include": [{"x": 2, "y": "b"}], "exclude": [{"x": 2}, {"x": 1, "y": "a"}],
                                      "x": [1, 2], "y": ["a", "b"]}),
                         [{"x": 1, "y": "b"}, {"x": 2, "y": "b"}])

    def test_a_matrix_may_hold_only_includes(self):
        entries = [{"site": "north"}, {"site": "south", "db": {"port": 5432}}]
        self.assertEqual(self.expand({"include": entries}), entries)

    def expand_from_output(self, text, matrix):
        return self.submit(workflow({
            "plan": job(outputs={"json": text}),
            "a": job(PRINT_MATRIX, needs="plan", strategy={"matrix": matrix})}))

    def test_a_matrix_or_one_list_may_come_from_the_output_of_a_need(self):
        computed = "${{ fromJSON(needs.plan.outputs.json) }}"
        whole = self.expand_from_output('{"n": [1, 2], "include": [{"n": 3}]}', computed)
        self.assertEqual(self.combinations_in(whole), [{"n": 1}, {"n": 2}, {"n": 3}])
        one_list = self.expand_from_output('["p", "q"]', {"n": [1], "m": computed})
        self.assertEqual(self.combinations_in(one_list), [{"n": 1, "m": "p"}, {"n": 1, "m": "q"}])

    def test_a_computed_matrix_that_is_wrong_fails_its_job_with_the_position(self):
        for text in "not json", '{"n": []}', "7":
            with self.subTest(text):
                run = self.expand_from_output(text, "${{ fromJSON(needs.plan.outputs.json) }}").ends("failure")
                self.assertRegex(run.job("a")["reason"], r"\.yml:\d+:\d+: ")

    def test_the_strategy_context_describes_the_leg(self):
        script = "echo " + " ".join("${{ strategy.%s }}" % key
                                    for key in ("job-index", "job-total", "fail-fast", "max-parallel"))
        run = self.submit(workflow({"a": job(script, strategy=legs(2, max_parallel=1))}))
        self.assertEqual(run.ends().log(), "0 2 true 1\n1 2 true 1\n")

    def fail_the_first_leg(self, strategy, **keys):
        self.checkpoints.hold("1", "2", "3")
        run = self.submit(workflow({"a": job("checkpoint ${{ matrix.n }}; test ${{ matrix.n }} != 1",
                                             strategy=strategy, **keys)}))
        self.checkpoints.reached("1", "2")
        self.checkpoints.release("1")
        run.job_ends("a (1)")
        return run

    def test_by_default_a_failed_leg_cancels_the_running_and_the_queued(self):
        run = self.fail_the_first_leg(legs(3, max_parallel=2)).ends("failure")
        self.assertEqual(list(run.results().values()), ["failure", "cancelled", "cancelled"])
        self.assertIn("a (1)", run.job("a (2)")["reason"])
        self.assertNotIn("3", self.checkpoints.arrivals)

    def test_without_fail_fast_the_other_legs_go_on(self):
        run = self.fail_the_first_leg(legs(3, fail_fast=False))
        self.checkpoints.release("2", "3")
        self.assertEqual(list(run.ends("failure").results().values()), ["failure", "success", "success"])

    def test_a_leg_with_continue_on_error_does_not_trip_fail_fast(self):
        run = self.fail_the_first_leg(legs(3), continue_on_error="${{ matrix.n == 1 }}")
        self.checkpoints.release("2", "3")
        self.assertEqual(list(run.ends("success").results().values()), ["failure", "success", "success"])

    def test_max_parallel_is_a_sliding_window(self):
        self.checkpoints.hold(*"1234")
        run = self.submit(workflow({"a": job("checkpoint ${{ matrix.n }}", strategy=legs(4, max_parallel=2))}))
        self.checkpoints.reached("1", "2")
        run.waits("a (3)", "max-parallel")
        self.checkpoints.release("2")
        self.checkpoints.reached("3")
        self.assertEqual(list(run.results().values()), ["running", "success", "running", "queued"])
        self.checkpoints.release(*"134")
        run.ends("success")

    def test_outputs_of_legs_merge_and_the_last_leg_that_sets_one_wins_whenever_it_ends(self):
        outputs = {"one": "${{ matrix.n == 1 && 'first' || '' }}", "two": "${{ matrix.n == 2 && 'second' || '' }}",
                   "clash": "${{ matrix.n < 3 && matrix.n || '' }}"}
        for order in "123", "321":
            with self.subTest(order):
                self.checkpoints.hold(*order)
                run = self.submit(workflow({
                    "a": job("checkpoint ${{ matrix.n }}", strategy=legs(3), outputs=outputs),
                    "b": job("echo '${{ toJSON(needs.a.outputs) }}'", needs="a")}))
                for leg in order:
                    self.checkpoints.release(leg)
                    run.job_ends(f"a ({leg})")
                self.assertEqual(json.loads(run.ends().log("b")), {"one": "first", "two": "second", "clash": "2"})
