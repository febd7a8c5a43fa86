"""What a step tells Troupe: environment files and workflow commands."""

from harness import Case, job, step, workflow


class WorkflowCommands(Case):
    def ended(self, *steps, status="success", **keys):
        return self.submit(workflow({"a": job(*steps, **keys)})).ends(status)

    def test_environment_files_take_single_lines_and_delimited_text(self):
        run = self.ended(
            step("""
                 printf '%s\\n' 'ONE=old' 'ONE=a=b' '' 'MANY<<END' 'first' '' 'x=END' 'END' > lines
                 tee -a "$GITHUB_ENV" < lines >> "$GITHUB_OUTPUT"
                 """, id="set"),
            'echo "$ONE|$MANY"', 'echo "${{ steps.set.outputs.one }}|${{ steps.set.outputs.MANY }}"')
        self.assertEqual(run.log(), "a=b|first\n\nx=END\n" * 2)

    def test_a_malformed_environment_file_fails_its_step(self):
        for file, content in ("GITHUB_ENV", "no equals sign"), ("GITHUB_OUTPUT", "text<<NEVER"):
            with self.subTest(file):
                self.assertIn(file, self.ended(f"echo '{content}' >> ${file}", status="failure").job("a")["reason"])

    def test_node_options_cannot_be_set_through_the_file(self):
        run = self.ended('echo NODE_OPTIONS=--inspect >> "$GITHUB_ENV"', 'echo "${NODE_OPTIONS-unset}"')
        self.assertEqual(run.log(), "unset\n")

    def test_the_latest_directory_comes_first_on_the_path(self):
        run = self.ended('printf "/one\\n/two\\n" >> "$GITHUB_PATH"', 'echo /three >> "$GITHUB_PATH"', 'echo "$PATH"')
        self.assertEqual(run.log(), f"/three:/two:/one:{self.troupe.env['PATH']}\n")

    def test_each_step_has_its_own_summary(self):
        run = self.ended('echo "# Résumé" >> "$GITHUB_STEP_SUMMARY"', 'echo gone > "$GITHUB_STEP_SUMMARY"; '
                         'rm "$GITHUB_STEP_SUMMARY"', 'echo "- item" >> "$GITHUB_STEP_SUMMARY"')
        self.assertEqual([each["summary"] for each in run.job("a")["steps"]], ["# Résumé\n", "", "- item\n"])
        self.assertIn("# Résumé", self.troupe("status", run.id, "a").out)

    def test_set_output_sets_an_output_and_undoes_its_escapes(self):
        run = self.ended(step("echo '::set-output name=text::100%25%0Asure'", id="set"),
                         outputs={"text": "${{ steps.set.outputs.text }}"})
        self.assertEqual(run.job("a")["outputs"], {"text": "100%\nsure"})

    def test_annotations_are_kept_and_fail_nothing(self):
        run = self.ended("""
            echo '::error file=main.c,line=7,title=Bad%2C very::broken%0Ahere'
            echo '::WARNING::careful' >&2
            echo '::notice::by the way'
            echo 'not ::error::a command'
            """)
        self.assertEqual(run.job("a")["steps"][0]["annotations"], [
            {"level": "error", "message": "broken\nhere",
             "properties": {"file": "main.c", "line": "7", "title": "Bad, very"}},
            {"level": "warning", "message": "careful", "properties": {}},
            {"level": "notice", "message": "by the way", "properties": {}}])

    def test_stop_commands_holds_until_its_token(self):
        run = self.ended("""
            echo '::stop-commands::f3a9c1'
            echo '::warning::ignored'
            echo '::f3a9c1::'
            echo '::warning::heard'
            """)
        self.assertEqual([each["message"] for each in run.job("a")["steps"][0]["annotations"]], ["heard"])

    def test_set_env_and_add_path_are_disabled_by_default(self):
        for command in "::set-env name=A::b", "::add-path::/bad":
            with self.subTest(command):
                self.assertIn("disabled", self.ended(f"echo '{command}'", status="failure").job("a")["reason"])

    def test_a_job_or_one_step_can_allow_set_env(self):
        allow = {"ACTIONS_ALLOW_UNSECURE_COMMANDS": True}
        self.ended("echo '::set-env name=A::b'", 'test "$A" = b', env=allow)
        self.ended(step("echo '::set-env name=A::b'", env=allow), 'test "$A" = b')

    def test_readable_logs_show_a_group_by_its_title_and_raw_logs_show_the_commands(self):
        lines = ["::group::Compile", "inside", "::endgroup::", "::debug::quiet", "::unknown::plain"]
        source = workflow({"a": job(step('printf "%s\\n" $TEXT', env={"TEXT": " ".join(lines)}))})
        self.assertEqual(self.submit(source).ends().log().splitlines(), lines)
        readable = self.run_here(source).out
        self.assertRegex(readable, r"Compile\ninside\n::unknown::plain\n")
        self.assertNotIn("::group::", readable)
