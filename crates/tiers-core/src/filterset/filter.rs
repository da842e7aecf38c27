//! A filterset that the user wrote, and what each of its terms selects.

use nextest_filtering::NameMatcher;

use crate::{
    Span,
    id::Platform,
    util::expr::Expr,
    workspace::{Target, TargetKind, Workspace},
};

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

#[derive(Clone, Debug)]
pub enum Predicate {
    Test(NameMatcher),
    Kind(NameMatcher),
    Binary(NameMatcher),
    BinaryId(NameMatcher),
    Package(NameMatcher),
    Deps(NameMatcher),
    Rdeps(NameMatcher),
    Platform {
        host: bool,
    },
    /// What the user's own default filter selects. nextest allows no `default()` in a profile's
    /// filter, so it is written out wherever we render it.
    Default,
}

impl Filter {
    pub fn needs_dependency_graph(&self) -> bool {
        let needs =
            |term: &&Term| matches!(term.predicate, Predicate::Deps(_) | Predicate::Rdeps(_));
        self.expr.leaves().iter().any(needs)
    }

    pub fn uses_default(&self) -> bool {
        self.expr.uses_default()
    }

    /// The filter as written, but with `none()` for each term that nextest would refuse, and with
    /// the space between a keyword and `(` that older versions need. `default` is what stands for
    /// `default()`, unless that is everything.
    pub fn text_for_nextest(&self, workspace: &Workspace, default: Option<&Self>) -> String {
        let spaced = |operators: &str| {
            operators
                .replace("not(", "not (")
                .replace("and(", "and (")
                .replace("or(", "or (")
        };
        let (mut text, mut done) = (String::new(), 0);
        for term in self.expr.leaves() {
            text += &spaced(&self.text[done..term.span.start]);
            match (&term.predicate, default) {
                (Predicate::Default, Some(filter)) => {
                    text += &format!("({})", filter.text_for_nextest(workspace, None));
                }
                (Predicate::Default, None) => text += "all()",
                (predicate, _) if predicate.is_refused(workspace) => text += "none()",
                _ => text += &self.text[term.span.clone()],
            }
            done = term.span.end;
        }
        (text + &spaced(&self.text[done..])).trim().to_owned()
    }
}

impl Expr<Term> {
    pub fn uses_default(&self) -> bool {
        self.leaves()
            .iter()
            .any(|term| matches!(term.predicate, Predicate::Default))
    }

    /// The verdict for every test of `target`, on every platform; `None` if there is no single one.
    pub fn on_target(&self, target: &Target, workspace: &Workspace) -> Option<bool> {
        self.evaluate_partially(&|term| term.predicate.on_target(target, workspace, None))
    }
}

impl Predicate {
    /// The verdict for every test of `target`, on `platform` or else on all of them. `None` if
    /// there is no single one, and for `default()`.
    pub fn on_target(
        &self,
        target: &Target,
        workspace: &Workspace,
        platform: Option<&Platform>,
    ) -> Option<bool> {
        match self {
            Self::Test(_) | Self::Kind(_) | Self::Platform { .. } | Self::Default => {
                self.on_kind(target.kind)
            }
            Self::Binary(matcher) => Some(matcher.is_match(&target.name)),
            Self::BinaryId(matcher) => Some(matcher.is_match(&target.id)),
            Self::Package(matcher) => Some(matcher.is_match(&target.package)),
            Self::Deps(matcher) => any_member(workspace, matcher, |member| {
                workspace.depends_on(member, &target.package, platform)
            }),
            Self::Rdeps(matcher) => any_member(workspace, matcher, |member| {
                workspace.depends_on(&target.package, member, platform)
            }),
        }
    }

    /// The verdict for every target of a kind, present or future; `None` if there is no single one.
    pub fn on_kind(&self, kind: TargetKind) -> Option<bool> {
        match self {
            Self::Kind(matcher) => Some(matcher.is_match(kind.as_str())),
            Self::Platform { host } => Some(*host == (kind == TargetKind::ProcMacro)),
            _ => None,
        }
    }

    /// nextest refuses its whole config over one binary or package term that names nothing.
    fn is_refused(&self, workspace: &Workspace) -> bool {
        match self {
            Self::Test(_) | Self::Kind(_) | Self::Platform { .. } | Self::Default => false,
            Self::Package(matcher) | Self::Deps(matcher) | Self::Rdeps(matcher) => {
                !workspace.packages.keys().any(|name| matcher.is_match(name))
            }
            Self::Binary(_) | Self::BinaryId(_) => !workspace
                .targets
                .values()
                .any(|target| self.on_target(target, workspace, None) == Some(true)),
        }
    }
}

/// Whether `holds` is true of some member that `matcher` names; `None` if that is open.
fn any_member(
    workspace: &Workspace,
    matcher: &NameMatcher,
    holds: impl Fn(&str) -> Option<bool>,
) -> Option<bool> {
    let members = workspace
        .packages
        .keys()
        .filter(|name| matcher.is_match(name));
    Expr::or(members.map(Expr::Leaf)).evaluate_partially(&|member| holds(member))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, workspace::graph::DependencyGraph};

    #[test]
    fn only_terms_that_nextest_refuses_are_respelled() {
        let filter =
            Filter::parse("binary(gone) or test(gone) | all() | package(app) & !rdeps(old)")
                .unwrap();
        let text = filter.text_for_nextest(&fixture::workspace(["app"]), None);
        assert_eq!(
            text,
            "none() or test(gone) | all() | package(app) & !none()"
        );
        let tight = Filter::parse("not(test(/not(a)/)) and(all())").unwrap();
        assert_eq!(
            tight.text_for_nextest(&Workspace::default(), None),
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
                .filter(|target| filter.expr.on_target(target, &workspace) == Some(true));
            assert_eq!(
                (
                    crate::util::text::join(selected.map(|target| &target.id), " "),
                    filter.needs_dependency_graph()
                ),
                (expected.to_owned(), needs_graph),
                "{text}"
            );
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
