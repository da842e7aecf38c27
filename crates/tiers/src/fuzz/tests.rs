//! Runs the fuzzers' checks on seeds with random damage. The damage is the same on every run.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;

use super::*;

/// How many characters are deleted. The last cuts off the rest of the text.
const DELETED_LENGTHS: [usize; 4] = [0, 1, 9, 9_999];

/// What is put in their place.
const INSERTS: [&str; 14] = [
    "",
    "0",
    "-",
    "99999999999999999999",
    "\n<<<<<<<\n",
    "é",
    "\"",
    "'",
    "${{",
    "\r",
    "(",
    "[",
    "::",
    "\n",
];

const ROUNDS_PER_FILE_SEED: usize = 20;
const ROUNDS_PER_TEXT_SEED: usize = 60;

/// `text` with one stretch replaced. Its first `kept_chars` characters stay as they are.
fn damaged(rng: &mut Rng, text: &str, kept_chars: usize) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let start = rng.usize(kept_chars..chars.len());
    let deleted_length = DELETED_LENGTHS[rng.usize(..DELETED_LENGTHS.len())];
    let insert = INSERTS[rng.usize(..INSERTS.len())];

    let end = chars.len().min(start + deleted_length);
    chars.splice(start..end, insert.chars());
    String::from_iter(chars)
}

#[test]
fn damaged_files_are_refused_or_give_a_sound_result() {
    let folder = tempfile::tempdir().unwrap();
    let harness = Harness::new(folder.path());
    assert!(harness.accepts(SEEDS[0]));

    let mut rng = Rng::with_seed(4);
    let mut accepted = 0;
    for _ in 0..ROUNDS_PER_FILE_SEED {
        for seed in SEEDS {
            let path_line_length = seed.find('\n').unwrap() + 1;
            if harness.accepts(&damaged(&mut rng, seed, path_line_length)) {
                accepted += 1;
            }
        }
    }
    // The test would show little if nearly all of the 220 inputs were refused, or accepted.
    assert!((40..180).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn damaged_texts_are_refused_or_give_a_sound_result() {
    let seed_paths = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/fuzz/text-seeds"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .sorted()
        .collect_vec();
    assert!(seed_paths.len() >= texts::CHECKS.len());

    let mut rng = Rng::with_seed(5);
    for path in seed_paths {
        let seed = fs::read_to_string(path).unwrap();
        check_text(&seed);
        for _ in 0..ROUNDS_PER_TEXT_SEED {
            // The first character chooses the check.
            check_text(&damaged(&mut rng, &seed, 1));
        }
    }
}
