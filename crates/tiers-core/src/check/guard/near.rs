//! What a dead selector may have been meant to say.

use std::collections::BTreeSet;

use nextest_filtering::NameMatcher;

use crate::{
    config::Marker,
    filterset,
    filterset::{Predicate, Term},
    id::{Scope, TestId},
    inventory::{
        Inventory,
        changes::renames::{LEAST_LIKENESS, likeness},
    },
    util::{expr::Expr, text::closest_name},
    workspace::Target,
};

pub struct Near<'a> {
    inventory: &'a Inventory<'a>,
    /// The tests without the marker. One that has it is no candidate for having lost it.
    unmarked: Vec<&'a TestId>,
}

impl<'a> Near<'a> {
    pub fn new(inventory: &'a Inventory<'a>, marker: &Marker) -> Self {
        let unmarked = inventory
            .tests_with_marker(&marker.name)
            .zeroes()
            .map(|test| inventory.id(test))
            .collect();
        Self {
            inventory,
            unmarked,
        }
    }

    pub fn term(&self, part: &Expr<Term>) -> Option<String> {
        let Expr::Leaf(term) = part else { return None };
        let (function, matcher, name): (_, _, fn(&Target) -> &str) = match &term.predicate {
            Predicate::Test(matcher) => {
                let names = self.unmarked.iter().map(|id| &*id.name);
                return closest_name(literal(matcher)?, names).map(filterset::test_named);
            }
            Predicate::Binary(matcher) => ("binary", matcher, |target| &target.name),
            Predicate::BinaryId(matcher) => ("binary_id", matcher, |target| &target.id),
            Predicate::Package(matcher) => ("package", matcher, |target| &target.package),
            _ => return None,
        };
        let names = self
            .inventory
            .binaries
            .iter()
            .map(|(target, _)| name(target));
        Some(format!(
            "{function}({})",
            closest_name(literal(matcher)?, names)?
        ))
    }

    pub fn scope(&self, dead: &Scope) -> Option<String> {
        match dead {
            Scope::Test(id) => self.test(id).map(TestId::to_string),
            Scope::Module { .. } => self.module(&dead.to_string()),
        }
    }

    fn test(&self, wanted: &TestId) -> Option<&'a TestId> {
        let all = || self.unmarked.iter().copied();
        let siblings = Vec::from_iter(all().filter(|id| id.binary == wanted.binary));
        let sibling =
            |is_it: &dyn Fn(&TestId) -> bool| siblings.iter().copied().find(|id| is_it(id));
        let alike = || {
            let scored = siblings.iter().map(|id| (likeness(wanted, id), *id));
            scored
                .filter(|(own, _)| *own >= LEAST_LIKENESS)
                .max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let namesakes = all().filter(|id| id.leaf() == wanted.leaf());
        let slip = closest_name(&wanted.name, siblings.iter().map(|id| &*id.name));
        sibling(&|id| id.leaf() == wanted.leaf())
            .or_else(|| sibling(&|id| Some(&*id.name) == slip))
            .or_else(|| sibling(&|id| id.name.starts_with(&*wanted.name)))
            .or_else(|| alike().map(|(_, id)| id))
            // A namesake in another binary may be unrelated, so it is the last guess.
            .or_else(|| namesakes.max_by_key(|id| id.name == wanted.name))
    }

    /// A slip, or else a module or binary of the same name elsewhere.
    fn module(&self, wanted: &str) -> Option<String> {
        let modules: BTreeSet<Scope> = self.unmarked.iter().flat_map(|id| id.modules()).collect();
        let known = Vec::from_iter(modules.iter().map(Scope::to_string));
        let last = |text: &str| text.rsplit([':', ' ']).next().map(str::to_owned);
        closest_name(wanted, &known)
            .or_else(|| known.iter().find(|own| last(own) == last(wanted)))
            .cloned()
    }
}

fn literal(matcher: &NameMatcher) -> Option<&str> {
    match matcher {
        NameMatcher::Equal { value, .. } | NameMatcher::Contains { value, .. } => Some(value),
        NameMatcher::Glob { glob, .. } => Some(glob.as_str()),
        NameMatcher::Regex(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_test_that_has_the_marker_is_not_offered_and_a_module_is_followed() {
        let definitions = fixture::definitions(&[("slow", "test(beta)")], &[]);
        let workspace = fixture::workspace(["a", "b::soak"]);
        let ids = [
            "a m::alpha_slower",
            "a m::beta_slow",
            "a m::quick",
            "b::soak proofs::t",
        ];
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let near = Near::new(&inventory, &definitions.markers[0]);
        let test = |id| near.scope(&fixture::entry(id).scope).unwrap_or_default();
        assert_eq!(
            ["a m::zeta_slow", "a n::alpha_slow"].map(test),
            ["", "a m::alpha_slower"]
        );
        let module = |text| near.scope(&Scope::module(text)).unwrap_or_default();
        assert_eq!(
            ["engine::soak", "a proofs", "b::saok", "a gone"].map(module),
            ["b::soak", "b::soak proofs", "b::soak", ""]
        );
    }
}
