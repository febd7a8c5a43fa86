# Checks the syntax of each shell script in the work tree that you stand in, in a job of its own.
#
#   troupe run examples/lint.yml
name: Lint
on: [push, pull_request]

jobs:
  find:
    name: Find scripts
    runs-on: ubuntu-latest
    outputs:
      scripts: ${{ steps.list.outputs.scripts }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        name: List them as JSON
        run: |
          names=$(find . -name '*.sh' -type f | sort | sed 's/["\\]/\\&/g; s/.*/"&"/' | paste -sd,)
          echo "scripts=[$names]" | tee -a "$GITHUB_OUTPUT"

  check:
    name: Check ${{ matrix.script }}
    needs: find
    if: needs.find.outputs.scripts != '[]'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        script: ${{ fromJSON(needs.find.outputs.scripts) }}
    steps:
      - uses: actions/checkout@v4
      - name: Parse
        env:
          SCRIPT: ${{ matrix.script }}
        run: bash -n "$SCRIPT"
