# List the recipes
default:
    @just --list

# The gate before a release: every test, under coverage, and the guard
test:
    cargo xtask run full --coverage
    cargo xtask ledger-check --deep

# The guard
test-meta:
    cargo xtask ledger-check

# Every test in a random order; a seed repeats one
test-randomly seed="":
    cargo xtask run full {{ if seed == "" { "--shuffle" } else { quote("--shuffle=" + seed) } }}

# BEGIN tiers: generated from tiers.toml, do not edit

# The edit loop: everything that runs in process
[positional-arguments]
test-fast *args:
    cargo nextest run --workspace --profile fast "$@"

# Scenarios and the MCP server, on fixture workspaces
[positional-arguments]
test-heavy *args:
    cargo nextest run --workspace --profile heavy "$@"

# Long property and scale tests
[positional-arguments]
test-slow *args:
    cargo nextest run --workspace --profile slow "$@"

# Everything
[positional-arguments]
test-full *args:
    cargo nextest run --workspace --profile full "$@"
    cargo test --workspace --doc

# END tiers
