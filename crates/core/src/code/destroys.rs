//! Lines that destroy or replace something. This is a reading aid: an agent can word a command so that it is missed.

/// Each is some words that must follow one another, in lower case.
#[rustfmt::skip]
const PHRASES: &[&str] = &[
    // Terraform
    "will be destroyed", "will be replaced", "must be replaced", "forces replacement",
    "terraform destroy", "tofu destroy",
    // SQL
    "drop table", "drop column", "drop database", "drop schema", "drop index", "drop view", "drop materialized",
    "drop constraint", "drop user", "drop role", "drop type", "drop function", "drop trigger", "drop sequence",
    "delete from", "truncate", "create or replace", "replace into",
    // Shells
    "rm", "rmdir", "shred", "mkfs", "dd if", "dd of", "-delete", "--delete", "--force", "--force-with-lease",
    "push -f", "reset --hard", "git clean", "branch -d", "kubectl delete", "kubectl replace", "helm uninstall",
    "system prune", "volume prune",
    // Diffs
    "deleted file mode",
];

pub(super) fn destroys(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    // A diff's sign is no part of the first word.
    let line = line.strip_prefix('+').unwrap_or(&line);
    let is_in_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let words: Vec<&str> = line
        .split(|c| !is_in_word(c))
        .filter(|word| !word.is_empty())
        .collect();
    let overwrites_rows = words.first() == Some(&"update") && words.contains(&"set");
    overwrites_rows || (0..words.len()).any(|at| starts_a_phrase(&words[at..]))
}

fn starts_a_phrase(words: &[&str]) -> bool {
    let mut likely = PHRASES.iter().filter(|phrase| phrase.starts_with(words[0]));
    likely.any(|phrase| {
        let length = phrase.split(' ').count();
        phrase.split(' ').eq(words.iter().copied().take(length))
    })
}
