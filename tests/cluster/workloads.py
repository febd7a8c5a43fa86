"""Work that can tell afterwards whether it was done properly. It knows nothing of faults."""

from collections import Counter

from harness import job, step, workflow


class Relay:
    """Many jobs, each of which hands an output, a variable, a path and a mask from step to step.

    Every step reports to a checkpoint in the middle of its numbered output. So the checkpoints count how often a step
    ran, and the log shows whether it ran to its end.
    """

    STEPS = 3

    def __init__(self, jobs):
        self.jobs = jobs
        self.checkpoints = jobs * self.STEPS

    def workflow(self):
        first = step("""
            echo "::add-mask::hidden-$LEG-value"
            echo "$LEG first 1"
            checkpoint "$LEG first"
            echo "baton=baton-$LEG" >> "$GITHUB_OUTPUT"
            echo "CARRIED=carried-$LEG" >> "$GITHUB_ENV"
            echo "/relay/$LEG" >> "$GITHUB_PATH"
            echo "kept-$LEG" > kept
            echo "$LEG first 2"
            """, id="first")
        second = step("""
            for ((line = 1; line <= LINES_EACH; line++)); do
              echo "$LEG second $line"
              if ((line == LINES_EACH / 2)); then checkpoint "$LEG second"; fi
            done
            echo "::set-output name=baton::${{ steps.first.outputs.baton }}-passed"
            """, id="second", env={"LINES_EACH": "${{ endsWith(matrix.leg, '00') && 3000 || 10 }}"})
        third = step("""
            read -r kept < kept
            echo "${{ steps.second.outputs.baton }} $CARRIED ${PATH%%:*} $kept hidden-$LEG-value"
            checkpoint "$LEG third"
            printf '%s' "$LEG ends;"
            """)
        relay = job(first, second, third, env={"LEG": "${{ matrix.leg }}"},
                    strategy={"fail-fast": False, "matrix": {"leg": list(range(self.jobs))}})
        return workflow({"relay": relay})

    def verify(self, test, run, arrivals):
        """The run has ended."""
        test.assertEqual(Counter(run.results().values()), {"success": self.jobs})

        expected = Counter(f"{leg} {name}" for leg in range(self.jobs) for name in ("first", "second", "third"))
        test.assertEqual(Counter(arrivals) - expected, {}, "steps ran again")
        test.assertEqual(expected - Counter(arrivals), {}, "steps did not run")

        *logs, rest = run.log().split(";")
        test.assertEqual((len(logs), rest), (self.jobs, ""))
        for leg, log in enumerate(logs):
            test.assertEqual(log.split("\n"), self._log_of(leg))

    @staticmethod
    def _log_of(leg):
        lines = 3000 if str(leg).endswith("00") else 10
        return ["::add-mask::***", f"{leg} first 1", f"{leg} first 2",
                *(f"{leg} second {line}" for line in range(1, lines + 1)),
                f"::set-output name=baton::baton-{leg}-passed",
                f"baton-{leg}-passed carried-{leg} /relay/{leg} kept-{leg} ***",
                f"{leg} ends"]
