# Created by `cargo tiers init --github`. Edit it as you like; it is never overwritten.
name: tests

on:
  pull_request:
  push:
    branches: [main, master]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

@DEFAULTS@
jobs:
  # Jobs skip themselves through `if`. A path filter on the workflow would leave required checks pending.
  changes:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      fast: ${{ steps.pick.outputs.@FAST_OUTPUT@ }}
      full: ${{ steps.pick.outputs.@FULL_OUTPUT@ }}
      any: ${{ steps.pick.outputs.any }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
@INSTALL@
      # Outside a pull request there is no base, and so every tier is picked.
      - id: pick
        run: @TIERS@ pick --base "$BASE" --message-format github
        env:
          BASE: ${{ github.event.pull_request.base.sha }}

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
@CHECKOUT@
      - run: cargo fmt --all --check
      - run: cargo clippy --workspace --all-targets@FEATURES@ -- -D warnings

  docs:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
@CHECKOUT@
      - run: cargo doc --workspace --no-deps@FEATURES@
@DOCTESTS@

  @FAST@:
    needs: changes
    if: needs.changes.outputs.fast == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
@CHECKOUT@
@NEXTEST@
      - run: @RUN_FAST@

  guard:
    needs: changes
    if: needs.changes.outputs.any == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
@CHECKOUT@
@NEXTEST@
@INSTALL@
      # These two findings depend on the date, and not on the pull request. The nightly job fails on them.
      - run: @TIERS@ ledger-check --message-format github -W stale-measurement -W expired-entry
      - run: @TIERS@ audit @FAST@ --message-format github
      # For `ledger-update --from`, when the tests here are not those on the author's machine.
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: listing
          path: @FOLDER@target/tiers/listing*.json
          if-no-files-found: ignore

  @FULL@:
    needs: changes
    if: needs.changes.outputs.full == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 60
@MATRIX@
    steps:
@CHECKOUT@
@NEXTEST@
      - run: @RUN_FULL@

  # Make this one check required. It accepts skipped jobs, but not a `changes` that did not succeed.
  required:
    needs: [changes, lint, docs, @FAST@, guard, @FULL@]
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - if: needs.changes.result != 'success' || contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: exit 1
        working-directory: .

  nightly:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
@CHECKOUT@
@NEXTEST@
@INSTALL@
      - run: @TIERS@ ledger-check --deep --message-format github
@OTHER_TIERS@
      - if: ${{ !cancelled() }}
        run: @TIERS@ run @FULL@ --shuffle
      - if: ${{ !cancelled() }}
        run: @TIERS@ audit @FULL@ --message-format github
      - if: ${{ !cancelled() }}
        run: @TIERS@ measure --label ci
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: timings
          path: @FOLDER@@LEDGER@/timings/ci.json
