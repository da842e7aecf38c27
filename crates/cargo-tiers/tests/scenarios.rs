//! One test for each file in `scenarios/`, and for each page of the manual that has examples.

use libtest_mimic::{Arguments, Trial};
use tiers_scenario::{Sandbox, Scenario};

fn main() -> Result<std::process::ExitCode, tiers_scenario::Error> {
    let trial = |scenario: Scenario| {
        Trial::test(scenario.name.clone(), move || {
            Ok(Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?.run(&scenario)?)
        })
    };
    Ok(libtest_mimic::run(
        &Arguments::from_args(),
        tiers_scenario::all()?.into_iter().map(trial).collect(),
    )
    .exit_code())
}
