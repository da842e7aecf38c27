name: tests

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Jobs skip themselves through `if`. A path filter on the workflow would leave required checks pending.
  changes:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      fast: ${{ steps.pick.outputs.fast }}
      full: ${{ steps.pick.outputs.full }}
      any: ${{ steps.pick.outputs.any }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      # Outside a pull request there is no base, and so every tier is picked.
      - id: pick
        run: cargo xtask pick --base "$BASE" --message-format github
        env:
          BASE: ${{ github.event.pull_request.base.sha }}

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - run: cargo fmt --all --check
      - run: cargo clippy --workspace --all-targets -- -D warnings

  docs:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - run: cargo doc --workspace --no-deps
      - run: cargo test --workspace --doc

  fast:
    needs: changes
    if: needs.changes.outputs.fast == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@v2
        with:
          tool: nextest,just
      - run: cargo nextest run --workspace --profile fast

  guard:
    needs: changes
    if: needs.changes.outputs.any == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@v2
        with:
          tool: nextest,just
      # The calendar is nobody's fault in a pull request. The nightly job fails on it instead.
      - run: cargo xtask ledger-check --message-format github -W stale-measurement -W expired-entry
      - run: cargo xtask audit fast --message-format github
      # For `ledger-update --from`, when the tests here are not those on the author's machine.
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: listing
          path: target/tiers/listing*.json
          if-no-files-found: ignore

  full:
    needs: changes
    if: needs.changes.outputs.full == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@v2
        with:
          tool: nextest,just
      # One scenario makes a network namespace of its own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo nextest run --workspace --profile full-${{ matrix.shard }}-of-2 --no-tests=pass

  platforms:
    needs: changes
    if: needs.changes.outputs.fast == 'true'
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@v2
        with:
          tool: nextest
      - run: cargo nextest run --workspace --profile fast
      - run: cargo xtask render --check
      - run: cargo xtask list fast

  # Make this one check required. It accepts skipped jobs, but not a `changes` that did not succeed.
  required:
    needs: [changes, lint, docs, fast, guard, full, platforms]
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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@v2
        with:
          tool: nextest,just
      # One scenario makes a network namespace of its own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo xtask ledger-check --deep --message-format github
      - if: ${{ !cancelled() }}
        run: cargo nextest run --workspace --profile heavy
      - if: ${{ !cancelled() }}
        run: cargo nextest run --workspace --profile slow
      - if: ${{ !cancelled() }}
        run: cargo xtask run full --shuffle
      - if: ${{ !cancelled() }}
        run: cargo xtask audit full --message-format github
      - if: ${{ !cancelled() }}
        run: cargo xtask measure --label ci
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: timings
          path: ledger/timings/ci.json
