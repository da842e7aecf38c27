//! Tests of reading and editing tiers.toml.

use tiers_core::{id::Scope, render::fence::Fence, report::suggest::Addition};

use super::*;

const FULL_TIER: &str = "[tiers.full]\nselect = 'all'\n";

fn read(text: &str) -> Result<Definitions> {
    let nextest_file = FencedFile::new("nextest.toml", None, Fence::HASH)?;
    parse(
        &SourceFile::new("tiers.toml", text),
        &Workspace::default(),
        &nextest_file,
        &NextestConfig::default(),
    )
}

fn text_pointed_at(error: &Error) -> &str {
    let location = error.location.as_deref().unwrap();
    &location.file.text[location.span.clone().unwrap_or_default()]
}

fn message_and_help(error: &Error) -> String {
    let help = error.help.as_deref().unwrap_or_default();
    format!("{}; {help}", error.full_message())
}

#[test]
fn each_fault_is_pointed_at() {
    // Each text follows `FULL_TIER`, so a key without a table header belongs to that tier.
    for (text, pointed_at, part_of_message) in [
        ("budgt = '1s'", "budgt", "did you mean `budget`?"),
        ("budget = '30'", "'30'", "not a time"),
        ("budget = '101y'", "'101y'", "at most 100 years"),
        ("run-ignored = 'alll'", "'alll'", "did you mean `all`?"),
        ("<<<<<<< ours", "<<<<<<<", "merge conflict"),
        ("shards = 0", "0", "from 1 to 256"),
        ("profile = '../x'", "'../x'", "not a valid name"),
        (
            "build.features = ['a; rm']",
            "'a; rm'",
            "not a valid name for",
        ),
        ("build.exclude = ['gone']", "'gone'", "not a member"),
        (
            "nextest.default-filter = 'all()'",
            "default-filter",
            "not a nextest setting",
        ),
        (
            "[guard]\nnew-tests = 'warn'",
            "new-tests",
            "did you mean `new-test`?",
        ),
        ("[settings]\ndocs = '/etc/motd'", "'/etc/motd'", "relative"),
        ("[markers.not]", "not", "keyword in `select`"),
        (
            "[markers.m]\nfilter = 'test(a) && test(b)'",
            "&&",
            "invalid filterset",
        ),
        (
            "[markers.m]\nfilter = '''\ntest(a)\n| group(db)'''",
            "db",
            "does not allow",
        ),
        (
            "[markers.m]\nfilter = 'default()'\nnextest.retries = 1",
            "m",
            "cannot have nextest settings",
        ),
        (
            "[markers.m]\ntests = ['lonely']",
            "'lonely'",
            "not a test id",
        ),
        (
            "[markers.m]\ntests = [{ id = 'a b', untl = 2030-01-01 }]",
            "untl",
            "did you mean `until`?",
        ),
        (
            "[markers.m]\ntests = [{ id = 'a b', until = '1-3-30' }]",
            "'1-3-30'",
            "a date such as",
        ),
        (
            "[markers.m]\neffects = ['netwrk']",
            "'netwrk'",
            "did you mean `network`?",
        ),
        (
            "[markers.slow]\n[tiers.fast]\nselect = 'not slwo'",
            "slwo",
            "did you mean `slow`?",
        ),
        (
            "shards = 2\n[tiers.full-1-of-2]\nselect = 'all'",
            "full-1-of-2",
            "both generate",
        ),
    ] {
        let error = read(&format!("{FULL_TIER}{text}")).unwrap_err();
        let message = message_and_help(&error);
        assert_eq!(text_pointed_at(&error), pointed_at, "{text}: {message}");
        assert!(message.contains(part_of_message), "{text}: {message}");
    }
}

#[test]
fn equal_builds_share_a_name() {
    let text = "
        build.features = ['a']
        tiers.x = { select = 'all', build.features = ['a'] }
        tiers.y = { select = 'all', build.features = ['b', 'c'] }
        tiers.z = { select = 'all', build.features = ['c', 'b'] }
    ";
    let tiers = read(text).unwrap().tiers;
    let build_names: Vec<&str> = tiers.iter().map(|tier| &*tier.build_name).collect();
    assert_eq!(build_names, ["default", "y", "y"]);
}

#[test]
fn entries_are_added_in_any_layout_and_comments_stay() {
    let additions = ["app it's \"odd\"", "app b"].map(|id| Addition {
        marker: "slow".into(),
        scope: Scope::Test(id.parse().unwrap()),
        evidence: "2s\n[x]".into(),
    });
    for layout in [
        "[markers.slow] # keep\ntests = ['app a']\n",
        "[markers.slow]\ntests = [\n  'app a' # keep\n]\n",
        "[markers.slow]\ntests = [\n  'app a', # keep\n]\n",
        "markers.slow.tests = ['app a'] # keep\n",
        "[markers] # keep\nslow = { tests = [{ id = 'app a', until = 2030-01-01 }] }\n",
        "[markers.slow] # keep\n[[markers.slow.tests]]\nid = 'app a'\n",
    ] {
        let text = format!("{layout}{FULL_TIER}");
        let edited = editor::add_entries(&text, &read(&text).unwrap(), &additions, &[]).unwrap();

        let definitions = read(&edited).unwrap();
        let ids: Vec<_> = definitions.markers[0]
            .entries
            .iter()
            .map(|entry| entry.scope.to_string())
            .collect();
        assert_eq!(ids, ["app a", "app it's \"odd\"", "app b"], "{edited}");
        assert!(edited.contains("# keep"), "{edited}");
        assert!(definitions.tier("slow").is_some(), "{edited}");
    }
}
