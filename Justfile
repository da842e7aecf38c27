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
test-fast *args: (_tiers-no-package args) (_tiers-no-targets args)
    cargo nextest run --workspace --profile fast "$@"

# Scenarios and the MCP server, on fixture workspaces
[positional-arguments]
test-heavy *args: (_tiers-no-package args) (_tiers-no-targets args)
    cargo nextest run --workspace --profile heavy "$@"

# Long property and scale tests
[positional-arguments]
test-slow *args: (_tiers-no-package args) (_tiers-no-targets args)
    cargo nextest run --workspace --profile slow "$@"

# Everything
[positional-arguments]
test-full *args: (_tiers-no-package args) (_tiers-no-targets args) (_tiers-no-build-flags args)
    cargo nextest run --workspace --profile full "$@"
    cargo test --workspace --doc

_tiers-no-package args:
    {{ if args =~ '(^| )(--package|-v*p[^ (]*)([ =]|$)' { error("-p has no effect beside --workspace; pass -E 'package(NAME)' instead") } else { "" } }}

_tiers-no-targets args:
    {{ if args =~ '(^| )(--lib|--bin|--bins|--test|--tests|--example|--examples|--bench|--benches)([ =]|$)' { error("this recipe cannot build only some targets; pass -E 'binary(NAME)' instead") } else { "" } }}

_tiers-no-build-flags args:
    {{ if args =~ '(^| )(--exclude|--features|-v*F[^ (]*|--all-features|--no-default-features|--release|-v*r[^ (]*|--cargo-profile|--target|--config|-v*Z[^ (]*|--no-run|--unit-graph|--help|-v*h[^ (]*)([ =]|$)' { error("`cargo test` would not get these flags; use `cargo tiers run` instead") } else { "" } }}

# END tiers
