"""Masking. Every secret here is made up by the test."""

import base64
import json
import random
import textwrap
import urllib.parse

from harness import Case, job, step, wait_until, workflow
from harness.files import files_holding

SECRET = 'tr0ub4dor &"quoted"/+ü\\end'
FROM_SECRET = {"VALUE": "${{ secrets.TOKEN }}"}

# The workflow's own text is stored, so the step works the secret out.
COMPUTED = "0f0e0d0c0b0a09"
COMPUTE = "value=$(printf '%02x' 15 14 13 12 11 10 9)\n"


class GivenSecrets(Case):
    def run_with(self, secret, *steps, options=(), code=0, **keys):
        return self.run_here(workflow({"a": job(*steps, **keys)}), "--secret", "TOKEN", *options,
                             env={"TOKEN": secret}, code=code)

    def masked(self, secret, text):
        """What becomes of a step's output."""
        (self.scratch / "text").write_bytes(text.encode())
        return self.run_with(secret, f"cat {self.scratch}/text", env=FROM_SECRET).out

    def test_a_secret_reaches_only_the_steps_that_name_it_and_is_masked(self):
        outcome = self.run_with(SECRET, step('echo "<$VALUE>" ${#VALUE}', env=FROM_SECRET),
                                'echo "${TOKEN-unset} [${{ secrets.OTHER }}]"')
        self.assertEqual(outcome.out, f"<***> {len(SECRET)}\nunset []\n")

    def test_an_error_does_not_quote_the_start_of_a_long_secret(self):
        secret = "".join(random.Random(1).choices("abcdef0123456789", k=250))
        outcome = self.run_with(secret, "true", env=FROM_SECRET,
                                defaults={"run": {"shell": "${{ env.VALUE }}"}}, code=1)
        self.assertIn("unknown shell", outcome.err)
        self.assertNotIn(secret[:20], outcome.out + outcome.err)

    def test_the_output_is_the_same_however_it_is_split(self):
        writer = """
            import os, time
            text = f"a{os.environ['VALUE']}b{os.environ['VALUE'][:9]}c\\n".encode()
            for pieces in [[text[:cut], text[cut:]] for cut in range(len(text))] + [[bytes([byte]) for byte in text]]:
                for piece in pieces:
                    os.write(1, piece)
                    time.sleep(0.002)
            """
        lines = self.run_with(SECRET, step(writer, shell="/usr/bin/python3 {0}", env=FROM_SECRET)).out.splitlines()
        self.assertEqual(set(lines), {f"a***b{SECRET[:9]}c"})

    def test_base64_is_masked_at_every_alignment(self):
        encoded = [base64.b64encode(f"{prefix}{SECRET}{suffix}".encode()).decode()
                   for prefix in ("", "u", "us", "use", "user:") for suffix in ("", "\n", "@x", "@host")]
        lines = self.masked(SECRET, "\n".join(encoded) + "\n").splitlines()
        self.assertEqual(len(lines), len(encoded))
        for line in lines:
            # What may stay is the prefix, the suffix and the characters that they share with the secret.
            self.assertRegex(line, r"^[^*]{0,8}\*\*\*[^*]{0,10}$")

    def test_url_and_json_escapes_are_masked(self):
        forms = [urllib.parse.quote(SECRET, safe=""), urllib.parse.quote_plus(SECRET), json.dumps(SECRET)[1:-1],
                 json.dumps(SECRET, ensure_ascii=False)[1:-1]]
        self.assertEqual(self.masked(SECRET, "".join(f"<{form}>\n" for form in forms)), "<***>\n" * len(forms))

    def test_a_pem_key_is_masked_whatever_separates_its_lines_in_output_and_in_echoed_commands(self):
        body = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(200)).decode(), 64)
        lines = ["-----BEGIN TEST KEY-----", *body, "-----END TEST KEY-----"]
        key = "\n".join(lines) + "\n"
        printed = self.masked(key, "".join(f"<{gap.join(lines)}>\n" for gap in ("\n", "\r\n", " ", "\\n")))
        echoed = self.run_with(key, "set -x; echo '${{ secrets.TOKEN }}'; false", code=1)
        for text in printed, echoed.out, echoed.err:
            self.assertIn("***", text)
            for line in body:
                self.assertNotIn(line[:8], text)

    def test_a_json_secret_leaves_unrelated_braces_and_letters_alone(self):
        secret = json.dumps({"key": "correct-horse-battery", "list": ["a", 1], "more": {}}, indent=2)
        unrelated = 'int main() {\n  a[1] = "a";\n}\n{\n  ],\n'
        output = self.masked(secret, f"{unrelated}{secret}\n")
        self.assertEqual(output[:len(unrelated)], unrelated)
        self.assertNotIn("correct-horse-battery", output)

    def test_json_output_and_the_summary_of_a_failure_are_masked(self):
        failing = step("echo ${{ secrets.TOKEN }}; echo ::error::${{ secrets.TOKEN }}; false",
                       name="Use ${{ secrets.TOKEN }}")
        broken = step("true", if_="always()", working_directory="${{ secrets.TOKEN }}")
        for options in [], ["--json"]:
            outcome = self.run_with(COMPUTED, failing, broken, options=options, code=1)
            self.assertIn("***", outcome.out)
            self.assertNotIn(COMPUTED, outcome.out + outcome.err)

    def test_a_secret_is_not_written_to_the_stores_of_run(self):
        self.checkpoints.hold("held")
        file = self.write(workflow({"a": job('echo "$VALUE"', env=FROM_SECRET),
                                    "b": job("checkpoint held", needs="a")}))
        command = self.troupe.start("run", file, "--secret", "TOKEN", env={"TOKEN": COMPUTED})
        self.checkpoints.reached("held")
        self.assertEqual([path for path in files_holding(self.temp, COMPUTED) if "keeper" not in path.parts], [])
        self.checkpoints.release("held")
        command.finish()

    def test_a_secret_that_is_unset_or_given_as_a_value_is_bad_usage(self):
        source = workflow({"a": job()})
        self.assertIn("UNSET", self.run_here(source, "--secret", "UNSET", code=2).err)
        self.assertNotIn("hunter2", self.run_here(source, "--secret", "TOKEN=hunter2", code=2).err)


class AddedMasks(Case):
    def test_a_mask_holds_from_the_next_byte_to_the_end_of_the_job(self):
        run = self.submit(workflow({"a": job("printf '::add-mask::%s\\n%s\\n' sesame sesame", "printf 'open sesame'")}))
        self.assertEqual(run.ends().log(), "::add-mask::***\n***\nopen ***")

    def test_a_masked_value_passes_between_steps_and_is_in_no_view_and_no_store(self):
        node = self.start_node()
        self.checkpoints.hold("held")
        value = "${{ steps.make.outputs.value }}"
        run = self.submit(workflow({
            "a": job(step(COMPUTE + 'echo "::add-mask::$value"\n'
                          'echo "value=$value" | tee -a "$GITHUB_OUTPUT" "$GITHUB_ENV" "$GITHUB_STEP_SUMMARY"\n'
                          'echo "::warning title=$value::$value"; echo "::set-output name=old::$value"', id="make"),
                     step(f'test "$value" = {value} -a ${{#value}} = 14', name=f"Use {value}"),
                     step("true", working_directory=value, continue_on_error=True),
                     "checkpoint held", outputs={"value": value, "plain": "${{ format('{0}-{1}', 'not', 'secret') }}"}),
            "b": job("echo '[${{ needs.a.outputs.value }}]'", needs="a")}))

        self.checkpoints.reached("held")
        self.assert_in_no_view(run)
        self.checkpoints.release("held")
        run.ends("success")
        self.assert_in_no_view(run)
        self.assertEqual((run.job("a")["outputs"], run.log("b")), ({"plain": "not-secret"}, "[]\n"))

        self.assertTrue(files_holding(node.data, "not-secret"), "the search sees into the stores")
        self.assertEqual([path for path in files_holding(node.data, COMPUTED) if "keeper" not in path.parts], [])
        wait_until(lambda: not files_holding(node.data, COMPUTED), "the keeper has dropped the job's secrets")
        self.assertNotIn(COMPUTED, node.log.read_text())

    def assert_in_no_view(self, run):
        views = [["status", run.id], ["status", run.id, "a"], ["logs", run.id], ["runs"]]
        views += [["actor", "show", each["address"]] for each in self.troupe("actor", "list", "--json").json["actors"]]
        for view in views:
            # An actor may end between the list and the look.
            outcome = self.troupe(*view, "--json", code=None if view[0] == "actor" else 0)
            self.assertNotIn(COMPUTED, outcome.out + outcome.err, view)

    def test_a_log_that_can_no_longer_be_masked_is_cut_and_marked(self):
        run = self.submit(workflow({"a": job(
            "echo before; printf ::add-mask::; head -c 3000000 /dev/zero | tr '\\0' x; echo; echo after")}))
        self.assertEqual(run.ends("failure").log().splitlines(), ["before", "::add-mask::***"])
        self.assertIn('"kind":"cut"', self.troupe("logs", run.id, "--json").out)
