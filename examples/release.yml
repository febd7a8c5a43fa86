# Inputs, a secret, a concurrency group and a cleanup step. It only prints what a release would do.
#
#   TOKEN=example troupe run examples/release.yml --input version=2.1.0 --input dry-run=false --secret TOKEN
name: Release
run-name: Release ${{ inputs.version }} to ${{ inputs.target }}

on:
  workflow_dispatch:
    inputs:
      version:
        default: 1.0.0
      target:
        type: choice
        options: [staging, production]
        default: staging
      dry-run:
        type: boolean
        default: true

# Releases to one target take turns, in the order in which they were submitted.
concurrency:
  group: release-${{ inputs.target }}
  queue: max

jobs:
  tag:
    runs-on: ubuntu-latest
    outputs:
      tag: ${{ steps.name.outputs.tag }}
    steps:
      - id: name
        name: Name the tag
        env:
          VERSION: ${{ inputs.version }}
        run: |
          if [[ ! $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
            echo "::error title=Bad version::Give three numbers, such as 2.1.0"
            exit 1
          fi
          echo "tag=v$VERSION" >> "$GITHUB_OUTPUT"

  publish:
    needs: tag
    runs-on: ubuntu-latest
    timeout-minutes: 5
    env:
      TAG: ${{ needs.tag.outputs.tag }}
      TARGET: ${{ inputs.target }}
    steps:
      - name: Publish
        if: ${{ !inputs.dry-run }}
        env:
          TOKEN: ${{ secrets.TOKEN }}
        run: echo "Publishing $TAG to $TARGET with the token $TOKEN"
      - name: Report, even after a failure or a cancel
        if: always()
        run: echo "$TAG to $TARGET ended in ${{ job.status }}" | tee -a "$GITHUB_STEP_SUMMARY"
