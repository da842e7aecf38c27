//! A filterset that the user wrote, and what each of its terms selects.

use nextest_filtering::NameMatcher;

use crate::{
    Span,
    id::Platform,
    util::expr::{Expr, any_true},
    workspace::{Target, TargetKind, Workspace},
};

/// A parsed filterset, with the text that the spans of its terms point into.
#[derive(Clone, Debug)]
pub struct Filter {
    pub text: String,
    pub expr: Expr<Term>,
}

/// One call such as `test(=a)`.
#[derive(Clone, Debug)]
pub struct Term {
    pub predicate: Predicate,
    /// The whole call, within the filter's text.
    pub span: Span,
}

/// What a term asks of a test. Each variant is nextest's predicate of that name.
#[derive(Clone, Debug)]
pub enum Predicate {
    Test(NameMatcher),
    Kind(NameMatcher),
    Binary(NameMatcher),
    BinaryId(NameMatcher),
    Package(NameMatcher),
    Deps(NameMatcher),
    Rdeps(NameMatcher),
    /// `platform(host)` if `host` is true, and otherwise `platform(target)`.
    Platform {
        host: bool,
    },
    /// What the user's own default filter selects. nextest allows no `default()` in a profile's
    /// filter, so it is written out wherever we render it.
    Default,
}

impl Filter {
    /// True if the filter has a `deps()` or `rdeps()` term.
    pub fn needs_dependency_graph(&self) -> bool {
        self.expr
            .leaves()
            .iter()
            .any(|term| matches!(term.predicate, Predicate::Deps(_) | Predicate::Rdeps(_)))
    }

    /// True if the filter has a `default()` term.
    pub fn uses_default(&self) -> bool {
        self.expr.uses_default()
    }

    /// The filter as the user wrote it, with only the changes that nextest needs to load it.
    ///
    /// - A term that nextest would refuse, because it names no binary or package, becomes `none()`.
    /// - `default()` becomes the text of `default`, or `all()` if there is no default filter.
    /// - A keyword gets a space before `(`, which older versions of nextest need.
    ///
    /// So once the binary `gone` is deleted, `not(binary(gone))` becomes `not (none())`.
    pub fn text_for_nextest(&self, workspace: &Workspace, default: Option<&Self>) -> String {
        let mut text = String::new();
        let mut copied_up_to = 0;
        for term in self.expr.leaves() {
            text += &space_after_keywords(&self.text[copied_up_to..term.span.start]);
            if matches!(term.predicate, Predicate::Default) {
                text += &text_for_default(default, workspace);
            } else if term.predicate.is_refused_by_nextest(workspace) {
                text += "none()";
            } else {
                text += &self.text[term.span.clone()];
            }
            copied_up_to = term.span.end;
        }
        text += &space_after_keywords(&self.text[copied_up_to..]);
        text.trim().to_owned()
    }
}

/// This is only for the text between terms, since a regex inside a term may hold `not(` too.
fn space_after_keywords(operators: &str) -> String {
    operators
        .replace("not(", "not (")
        .replace("and(", "and (")
        .replace("or(", "or (")
}

/// What to write in place of `default()`.
fn text_for_default(default: Option<&Filter>, workspace: &Workspace) -> String {
    match default {
        Some(filter) => format!("({})", filter.text_for_nextest(workspace, None)),
        None => "all()".to_owned(),
    }
}

impl Expr<Term> {
    /// True if the expression has a `default()` term.
    pub fn uses_default(&self) -> bool {
        self.leaves()
            .iter()
            .any(|term| matches!(term.predicate, Predicate::Default))
    }

    /// `Some(true)` if the expression selects every test of `target` on every platform, and
    /// `Some(false)` if it selects none. `None` if the target alone does not decide that.
    pub fn on_target(&self, target: &Target, workspace: &Workspace) -> Option<bool> {
        self.evaluate_partially(&|term| term.predicate.on_target(target, workspace, None))
    }
}

impl Predicate {
    /// `Some(true)` if the predicate selects every test of `target`, and `Some(false)` if it
    /// selects none. Without a `platform`, the answer must hold on all of them.
    ///
    /// It is `None` for `test()` and `default()`, which depend on the test, and for a `deps()` or
    /// `rdeps()` that depends on the platform when none is given.
    pub fn on_target(
        &self,
        target: &Target,
        workspace: &Workspace,
        platform: Option<&Platform>,
    ) -> Option<bool> {
        match self {
            Self::Test(_) | Self::Default => None,
            Self::Kind(_) | Self::Platform { .. } => self.on_kind(target.kind),
            Self::Binary(matcher) => Some(matcher.is_match(&target.name)),
            Self::BinaryId(matcher) => Some(matcher.is_match(&target.id)),
            Self::Package(matcher) => Some(matcher.is_match(&target.package)),
            Self::Deps(matcher) => any_true(members_matching(workspace, matcher), |member| {
                workspace.depends_on(member, &target.package, platform)
            }),
            Self::Rdeps(matcher) => any_true(members_matching(workspace, matcher), |member| {
                workspace.depends_on(&target.package, member, platform)
            }),
        }
    }

    /// Like [`Self::on_target`], for all targets of one kind, including any that are added later.
    pub fn on_kind(&self, kind: TargetKind) -> Option<bool> {
        match self {
            Self::Kind(matcher) => Some(matcher.is_match(kind.as_str())),
            Self::Platform { host } => {
                let is_built_for_host = kind == TargetKind::ProcMacro;
                Some(*host == is_built_for_host)
            }
            _ => None,
        }
    }

    /// True for a binary or package term that names nothing in the workspace. One such term makes
    /// nextest refuse its whole config.
    fn is_refused_by_nextest(&self, workspace: &Workspace) -> bool {
        match self {
            Self::Test(_) | Self::Kind(_) | Self::Platform { .. } | Self::Default => false,
            Self::Package(matcher) | Self::Deps(matcher) | Self::Rdeps(matcher) => {
                members_matching(workspace, matcher).next().is_none()
            }
            Self::Binary(_) | Self::BinaryId(_) => !workspace
                .targets
                .values()
                .any(|target| self.on_target(target, workspace, None) == Some(true)),
        }
    }
}

fn members_matching<'a>(
    workspace: &'a Workspace,
    matcher: &'a NameMatcher,
) -> impl Iterator<Item = &'a String> {
    workspace
        .packages
        .keys()
        .filter(|name| matcher.is_match(name))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::{fixture, workspace::graph::DependencyGraph};

    #[test]
    fn only_terms_that_nextest_refuses_are_rewritten() {
        let filter =
            Filter::parse("binary(gone) or test(gone) | all() | package(app) & !rdeps(old)")
                .unwrap();
        let text = filter.text_for_nextest(&fixture::workspace(["app"]), None);
        assert_eq!(
            text,
            "none() or test(gone) | all() | package(app) & !none()"
        );

        let unspaced = Filter::parse("not(test(/not(a)/)) and(all())").unwrap();
        assert_eq!(
            unspaced.text_for_nextest(&Workspace::default(), None),
            "not (test(/not(a)/)) and (all())"
        );
    }

    #[test]
    fn each_predicate_selects_its_targets() {
        let mut workspace = fixture::workspace(["app", "app::it", "base", "derive"]);
        workspace.targets.get_mut("derive").unwrap().kind = TargetKind::ProcMacro;
        let mut graph = DependencyGraph::default();
        graph.add("app", "base", None);
        workspace.set_graph(graph);

        for (text, expected, needs_graph) in [
            ("deps(app)", "app app::it base", true),
            ("deps(base)", "base", true),
            ("rdeps(base)", "app app::it base", true),
            ("rdeps(app)", "app app::it", true),
            ("platform(host)", "derive", false),
            ("platform(target) - kind(test)", "app base", false),
            (
                "binary(it) | package(base) & all() | none()",
                "app::it base",
                false,
            ),
        ] {
            let filter = Filter::parse(text).unwrap();
            let selected = workspace
                .targets
                .values()
                .filter(|target| filter.expr.on_target(target, &workspace) == Some(true))
                .map(|target| &target.id)
                .join(" ");
            assert_eq!(selected, expected, "{text}");
            assert_eq!(filter.needs_dependency_graph(), needs_graph, "{text}");
        }
    }

    #[test]
    fn default_is_written_out() {
        let workspace = fixture::workspace(["app"]);
        let filter = Filter::parse("not default( ) | test(x)").unwrap();
        let default = Filter::parse("test(a) | test(b)").unwrap();
        assert_eq!(
            filter.text_for_nextest(&workspace, Some(&default)),
            "not (test(a) | test(b)) | test(x)"
        );
        assert_eq!(
            filter.text_for_nextest(&workspace, None),
            "not all() | test(x)"
        );
    }
}
