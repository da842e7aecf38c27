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
    id::{Scope, TestId},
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
    binaries_by_name: OnceCell<HashMap<&'a str, Vec<&'a Target>>>,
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
        Self { inventory, binaries_by_name: OnceCell::new(), markers }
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

    /// Exactly the tests in `scopes`, among those in the inventory. A binary is named only where
    /// another one holds a test that the name alone would take too.
    pub fn scopes(&self, scopes: &BTreeSet<Scope>) -> Spelling {
        let mut by_name = Vec::new();
        let mut by_id = Vec::new();
        let mut modules = Vec::new();
        for scope in scopes
            .iter()
            .filter(|scope| self.inventory.workspace.targets.contains_key(scope.binary()))
        {
            match scope {
                Scope::Test(id) => {
                    let is_listed = |target: &&Target| {
                        scopes.contains(&Scope::Test(TestId {
                            binary: target.id.clone(),
                            name: id.name.clone(),
                        }))
                    };
                    if self.holders(&id.name).iter().all(is_listed) {
                        by_name.push(&*id.name)
                    } else {
                        by_id.push(id)
                    }
                }
                Scope::Module { binary, path } => {
                    modules.push(self.module(&self.inventory.workspace.targets[binary], path))
                }
            }
        }
        Expr::or([names(by_name), self.ids(by_id)].into_iter().chain(modules))
    }

    pub fn knows(&self, id: &TestId) -> bool {
        self.inventory.index_of(id).is_some()
    }

    /// The tests `ids`, each tied to its binary.
    pub fn ids<'i>(&self, ids: impl IntoIterator<Item = &'i TestId>) -> Spelling {
        let mut groups: BTreeMap<String, (Spelling, Vec<&str>)> = BTreeMap::new();
        for id in ids {
            if let Some(target) = self.inventory.workspace.targets.get(&id.binary) {
                let guard = self.guard(target, self.holders(&id.name));
                groups.entry(text(&guard)).or_insert((guard, Vec::new())).1.push(&id.name);
            }
        }
        Expr::or(groups.into_values().map(|(guard, own)| Expr::and([guard, names(own)])))
    }

    fn module(&self, target: &Target, path: &str) -> Spelling {
        if path.is_empty() {
            return self
                .guard(target, &self.inventory.workspace.targets.values().collect::<Vec<_>>());
        }
        let has_module = |other: &&Target| {
            !self
                .inventory
                .range_of(&Scope::Module { binary: other.id.clone(), path: path.into() })
                .is_empty()
        };
        let holders: Vec<_> =
            self.inventory.binaries.iter().map(|(other, _)| other).filter(has_module).collect();
        let is_shared = holders.iter().any(|other| other.id != target.id);
        let guard = if is_shared { self.guard(target, &holders) } else { Expr::Const(true) };
        Expr::and([guard, Expr::Leaf(format!("test(/^{}::/)", regex_literal(path)))])
    }

    fn holders(&self, name: &str) -> &[&'a Target] {
        let by_name = self.binaries_by_name.get_or_init(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::with_capacity(self.inventory.len());
            for (target, tests) in &self.inventory.binaries {
                tests.clone().for_each(|test| {
                    by_name.entry(&*self.inventory.id(test).name).or_default().push(target)
                });
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Tells `target` from `rivals`. nextest refuses a `binary_id` term that matches no target, so
    /// the term is made to match others as well, and those are then taken away again.
    fn guard(&self, target: &Target, rivals: &[&Target]) -> Spelling {
        let kind = Expr::Leaf(format!("kind({})", target.kind.as_str()));
        let is_product = |kind: Kind| kind.is_library() || kind == Kind::Bin;
        let targets = &self.inventory.workspace.targets;
        let id = regex_literal(&target.id);
        if !is_product(target.kind) && targets.values().any(|other| is_product(other.kind)) {
            return Expr::and([kind, Expr::Leaf(format!("binary_id(/^{id}$|^[^:]+$|::bin\\//)"))]);
        }
        if rivals.iter().all(|rival| rival.id == target.id || rival.kind != target.kind) {
            return kind;
        }
        let others = ladder(&target.id, |literal| format!("(?:$|[^{literal}])"), ".");
        !Expr::Leaf(format!("binary_id(/^{others}/)"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{filter::Filter, fixture};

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
        let binaries = ["a", "a-b", "a::x", "a::xy", "a::bin/x", "a::bin/y"];
        let ids: Vec<_> =
            binaries.iter().flat_map(|binary| ODD.map(|name| format!("{binary} {name}"))).collect();
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(binaries);
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let mut rng = fastrand::Rng::with_seed(2);
        for gone in binaries.iter().cycle().take(24) {
            let chosen = inventory.ids(&inventory.set_of((0..ids.len()).filter(|_| rng.bool())));
            let spelling =
                Speller::new(&inventory).scopes(&chosen.iter().cloned().map(Scope::Test).collect());
            assert_eq!(selected(&inventory, &spelling), chosen);

            let smaller = fixture::workspace(binaries.into_iter().filter(|binary| binary != gone));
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
    fn a_unique_name_needs_no_binary() {
        let (definitions, workspace) =
            (fixture::definitions(&[], &[]), fixture::workspace(["a", "a::x"]));
        let inventory =
            fixture::inventory(&definitions, &workspace, &["a m::one", "a two", "a::x two"]);
        let spell = |scope: Scope| text(&Speller::new(&inventory).scopes(&[scope].into()));
        assert_eq!(spell(Scope::Test("a m::one".parse().unwrap())), "test(=m::one)");
        assert_eq!(spell(Scope::Test("a two".parse().unwrap())), "kind(lib) & test(=two)");
        assert_eq!(spell(Scope::module("a m")), "test(/^m::/)");
    }
}
