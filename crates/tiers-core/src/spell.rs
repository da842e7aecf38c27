//! Writes filtersets that nextest loads cheaply, and that outlive the binaries they name.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt::Write,
};

use crate::{
    definitions::Marker,
    expr::Expr,
    filter::Term,
    id::{BinaryId, Scope},
    inventory::Inventory,
    select::Select,
    workspace::{Kind, Target},
};

/// A filterset being put together. Each leaf is text that binds at least as tightly as `not`.
pub type Spelling = Expr<String>;

/// nextest tries every `test(=…)` on every test, so longer lists become one regex.
const MAX_EQUALITIES: usize = 4;
/// Well inside the regex crate's size limit, which about 200 kB of names reach.
const MAX_REGEX_BYTES: usize = 30_000;
/// The regex crate refuses about 80 nested alternations.
const MAX_REGEX_NESTING: usize = 60;

/// The finished filterset.
pub fn text(spelling: &Spelling) -> String {
    let operand = |part: &Spelling| match part {
        Expr::And(_) | Expr::Or(_) => format!("({})", text(part)),
        _ => text(part),
    };
    let chain = |parts: &[Spelling], operator: &str| {
        let parts: Vec<_> = parts.iter().map(operand).collect();
        let is_short = parts.iter().map(String::len).sum::<usize>() < 70;
        parts.join(&format!("{}{operator} ", if is_short { ' ' } else { '\n' }))
    };
    match spelling {
        Expr::Const(value) => if *value { "all()" } else { "none()" }.to_owned(),
        Expr::Leaf(leaf) => leaf.clone(),
        Expr::Not(inner) => format!("not {}", operand(inner)),
        Expr::And(parts) => chain(parts, "&"),
        Expr::Or(parts) => chain(parts, "|"),
    }
}

/// A part of a user's filter, for quoting in a message.
pub fn quote_part(part: &Expr<Term>, filter_text: &str) -> String {
    text(&part.substitute(&|term| Expr::Leaf(filter_text[term.span.clone()].to_owned())))
        .replace('\n', " ")
}

/// A filterset that somebody else wrote, untouched.
pub fn verbatim(filter: &str) -> Spelling {
    Expr::Leaf(format!("({})", filter.trim()))
}

/// One rule for every odd character, which is also safe inside a TOML literal string.
fn escape(name: &str, escape_letter: char, also_plain: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_ascii_alphanumeric() || c == '_' || c == ':' || also_plain.contains(c) {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "\\{escape_letter}{{{:x}}}", u32::from(c));
        }
    }
    escaped
}

fn regex_literal(text: &str) -> String {
    escape(text, 'x', "-")
}

/// The term for the tests called `name`, in any binary.
pub fn named(name: &str) -> String {
    // The equality matcher refuses an empty string.
    if name.is_empty() {
        "test(/^$/)".to_owned()
    } else {
        format!("test(={})", escape(name, 'u', "-./"))
    }
}

/// The tests that have one of `names`, in any binary.
pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> Spelling {
    let names: BTreeSet<&str> = names.into_iter().collect();
    if names.len() <= MAX_EQUALITIES {
        return Expr::or(names.into_iter().map(|name| Expr::Leaf(named(name))));
    }
    let mut regexes = vec![String::new()];
    for name in names {
        if regexes.last().is_some_and(|regex| regex.len() > MAX_REGEX_BYTES) {
            regexes.push(String::new());
        }
        if let Some(regex) = regexes.last_mut() {
            // One name a line reads well, and merges well.
            let _ = write!(
                regex,
                "\n  {} {}",
                if regex.is_empty() { ' ' } else { '|' },
                regex_literal(name)
            );
        }
    }
    Expr::or(regexes.into_iter().map(|lines| Expr::Leaf(format!("test(/(?x)^(?:{lines}\n)$/)"))))
}

/// The tests whose names sort at or after `bound`.
pub fn names_from(bound: &str) -> Spelling {
    if bound.is_empty() {
        return Expr::Const(true);
    }
    Expr::Leaf(format!("test(/^{}/)", ladder(bound, |literal| format!("[^\\x00-{literal}]"), "")))
}

/// A regex that follows `text` and may leave it at any character, through what `exit` makes of
/// that character. After the whole text comes `end`.
fn ladder(text: &str, exit: impl Fn(&str) -> String, end: &str) -> String {
    let literals: Vec<String> = text.chars().map(|c| escape(&c.to_string(), 'x', "")).collect();
    literals.chunks(literals.len().div_ceil(MAX_REGEX_NESTING).max(1)).rev().fold(
        end.to_owned(),
        |rest, step| {
            let exits: String = (0..step.len())
                .map(|at| format!("{}{}|", step[..at].concat(), exit(&step[at])))
                .collect();
            format!("(?:{exits}{}{rest})", step.concat())
        },
    )
}

/// Spells markers and lists of tests for one inventory.
pub struct Speller<'a> {
    inventory: &'a Inventory<'a>,
    markers: HashMap<&'a str, OnceCell<Spelling>>,
}

impl<'a> Speller<'a> {
    pub fn new(inventory: &'a Inventory<'a>) -> Self {
        let markers = inventory
            .definitions
            .markers
            .iter()
            .map(|marker| (&*marker.name, OnceCell::new()))
            .collect();
        Self { inventory, markers }
    }

    pub fn select(&self, select: &Select) -> Spelling {
        select.expr.substitute(&|name| {
            self.inventory
                .definitions
                .marker(name)
                .map_or(Expr::Const(false), |marker| self.marker(marker))
        })
    }

    pub fn marker(&self, marker: &Marker) -> Spelling {
        self.markers[&*marker.name].get_or_init(|| self.spell_marker(marker)).clone()
    }

    fn spell_marker(&self, marker: &Marker) -> Spelling {
        let filter = marker.filter.iter().map(|placed| {
            let text = placed.filter.loadable_text(self.inventory.workspace);
            if matches!(placed.filter.expr, Expr::Leaf(_)) {
                Expr::Leaf(text)
            } else {
                verbatim(&text)
            }
        });
        let marked = self.inventory.ledger.tests.iter().flat_map(|(id, row)| {
            row.marks.iter().filter(|mark| mark.marker == marker.name).map(|mark| mark.scope(id))
        });
        let scopes = marker.entries.iter().map(|entry| entry.scope.clone()).chain(marked).collect();
        Expr::or(filter.chain([self.scopes(&scopes)]))
    }

    /// Exactly the tests in `scopes`. Each is tied to its binary: a name alone would also take a
    /// namesake that is added later, and plain nextest would skip that one in silence.
    pub fn scopes(&self, scopes: &BTreeSet<Scope>) -> Spelling {
        let mut by_binary: BTreeMap<&BinaryId, (Vec<&str>, Vec<Spelling>)> = BTreeMap::new();
        for scope in scopes {
            let (tests, modules) = by_binary.entry(scope.binary()).or_default();
            match scope {
                Scope::Test(id) => tests.push(&id.name),
                Scope::Module { path, .. } if path.is_empty() => modules.push(Expr::Const(true)),
                Scope::Module { path, .. } => {
                    modules.push(Expr::Leaf(format!("test(/^{}::/)", regex_literal(path))))
                }
            }
        }
        Expr::or(by_binary.into_iter().filter_map(|(binary, (tests, modules))| {
            let target = self.inventory.workspace.targets.get(binary)?;
            Some(Expr::and([
                self.only(target),
                Expr::or([names(tests)].into_iter().chain(modules)),
            ]))
        }))
    }

    /// The tests of `target`. nextest refuses a `binary_id` term that matches no target, so the
    /// term is made to match targets of other kinds as well, which `kind()` then takes away.
    fn only(&self, target: &Target) -> Spelling {
        let kind = Expr::Leaf(format!("kind({})", target.kind.as_str()));
        let any_other = |holds: &dyn Fn(&Target) -> bool| {
            self.inventory
                .workspace
                .targets
                .values()
                .any(|other| other.id != target.id && holds(other))
        };
        let is_product = |kind: Kind| kind.is_library() || kind == Kind::Bin;
        let is_elsewhere = |other: &Target| other.package != target.package;
        let anchor = match target.kind {
            own if !is_product(own) && any_other(&|other| is_product(other.kind)) => {
                "^[^:]+$|::bin\\/"
            }
            own if !any_other(&|other| other.kind == own) => return kind,
            own if own.is_library()
                && any_other(&|other| is_elsewhere(other) && !other.kind.is_library()) =>
            {
                "::"
            }
            Kind::Bin if any_other(&|other| is_elsewhere(other) && other.kind.is_library()) => {
                "^[^:]+$"
            }
            // With no such targets, the term matches every id but this one, and is negated.
            _ => {
                return !Expr::Leaf(format!(
                    "binary_id(/^{}/)",
                    ladder(&target.id, |literal| format!("(?:$|[^{literal}])"), ".")
                ));
            }
        };
        Expr::and([
            kind,
            Expr::Leaf(format!("binary_id(/^{}$|{anchor}/)", regex_literal(&target.id))),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{filter::Filter, fixture, id::TestId};

    const ODD: [&str; 12] =
        ["", " a ", "a", "a,b", "a)(", "a/b\\c", "é", "e\u{301}", "日本", "#x", "'''", "a\tb"];

    fn selected(inventory: &Inventory<'_>, spelling: &Spelling) -> Vec<TestId> {
        let filter = Filter::parse(&text(spelling)).unwrap();
        assert_eq!(
            filter.loadable_text(inventory.workspace),
            filter.text,
            "nextest would refuse a term"
        );
        inventory.ids(&inventory.matching(&filter.expr))
    }

    #[test]
    fn any_set_of_ids_is_spelled_exactly_and_survives_a_deleted_binary() {
        check_spellings(&["a", "a-b", "a::x", "a::xy", "a::bin/x", "a::bin/y", "a-b::bin/x"]);
        check_spellings(&["a", "ab", "b"]);
        check_spellings(&["a::bin/x", "a::bin/xy", "a::x"]);
        check_spellings(&["a::x", "a::xy", "a::y"]);
    }

    fn check_spellings(binaries: &[&str]) {
        let ids: Vec<_> =
            binaries.iter().flat_map(|binary| ODD.map(|name| format!("{binary} {name}"))).collect();
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(binaries.iter().copied());
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let mut rng = fastrand::Rng::with_seed(2);
        for gone in binaries {
            let chosen = inventory.ids(&inventory.set_of((0..ids.len()).filter(|_| rng.bool())));
            let spelling =
                Speller::new(&inventory).scopes(&chosen.iter().cloned().map(Scope::Test).collect());
            assert_eq!(selected(&inventory, &spelling), chosen);

            let smaller =
                fixture::workspace(binaries.iter().copied().filter(|binary| binary != gone));
            assert_eq!(
                selected(&fixture::inventory(&definitions, &smaller, &ids), &spelling),
                chosen
            );
        }
    }

    #[test]
    fn a_range_follows_byte_order() {
        let (definitions, workspace) = (fixture::definitions(&[], &[]), fixture::workspace(["a"]));
        let long = ["j", "k", "kk", "l"].map(|end| "a".repeat(499) + end);
        let names = || ODD.into_iter().chain(long.iter().map(String::as_str));
        let inventory = fixture::inventory(
            &definitions,
            &workspace,
            &Vec::from_iter(names().map(|name| format!("a {name}"))),
        );
        for bound in names().chain(["a,", "b", "a-"]) {
            let expected = inventory
                .set_of((0..inventory.len()).filter(|&test| *inventory.id(test).name >= *bound));
            assert_eq!(
                selected(&inventory, &names_from(bound)),
                inventory.ids(&expected),
                "{bound:?}"
            );
        }
    }

    #[test]
    fn a_namesake_that_is_added_later_is_not_taken() {
        let (definitions, workspace) =
            (fixture::definitions(&[], &[]), fixture::workspace(["a", "a::x", "a::y"]));
        let earlier = fixture::inventory(&definitions, &workspace, &["a m::t", "a::x t"]);
        let spelling = Speller::new(&earlier)
            .scopes(&[Scope::module("a m"), Scope::Test("a::x t".parse().unwrap())].into());
        assert_eq!(
            text(&spelling),
            "(kind(lib) & test(/^m::/))\n| (kind(test) & binary_id(/^a::x$|^[^:]+$|::bin\\//) & test(=t))"
        );
        let later = fixture::inventory(
            &definitions,
            &workspace,
            &["a m::t", "a t", "a::x m::t", "a::x t", "a::y t"],
        );
        assert_eq!(selected(&later, &spelling), earlier.ids(&earlier.built()));
    }

    #[test]
    fn more_names_than_one_regex_holds_still_load() {
        let all: Vec<String> = (0..3_000).map(|n| format!("a_name_of_about_twenty_{n}")).collect();
        assert_eq!(
            Filter::parse(&text(&names(all.iter().map(String::as_str))))
                .unwrap()
                .expr
                .leaves()
                .len(),
            4
        );
    }
}
