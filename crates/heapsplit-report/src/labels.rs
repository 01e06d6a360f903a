//! Short labels for functions, no two of which are alike.
//!
//! Each name gets the first form that no other name shares. Beside `a::b::Table<u8>::grow` and
//! `a::b::Table<u16>::grow`, the name `a::Parser<T>::next` is `Parser::next`, but those two are
//! `b::Table<u8>::grow` and `b::Table<u16>::grow`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::shortened;

const LONGEST: usize = 140;
const ALL: usize = usize::MAX;
/// How many parts of each path to keep, and how many levels of type arguments and parameters.
const FORMS: [(usize, usize); 6] = [(2, 0), (3, 0), (ALL, 0), (2, 1), (2, ALL), (ALL, ALL)];

/// A label for each of `names`, which are distinct.
pub(crate) fn labels(names: &[&str]) -> Vec<String> {
    let mut labels = vec![String::new(); names.len()];
    let (mut pending, mut taken) = (Vec::from_iter(0..names.len()), FxHashSet::default());
    for form in FORMS {
        let tried: Vec<_> = pending.iter().map(|&at| in_form(names[at], form)).collect();
        let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
        tried
            .iter()
            .for_each(|it| *uses.entry(it).or_default() += 1);
        for (at, label) in std::mem::take(&mut pending).into_iter().zip(&tried) {
            match uses[&label[..]] == 1 && taken.insert(label.clone()) {
                true => labels[at].clone_from(label),
                false => pending.push(at),
            }
        }
    }
    // These differ only in the middle of a very long name.
    for (at, number) in pending.into_iter().zip(1..) {
        labels[at] = format!("{} #{number}", in_form(names[at], FORMS[0]));
    }
    labels
}

/// The last part of a name, with no arguments.
pub(crate) fn bare_name(name: &str) -> String {
    let path = with_levels(name, 0);
    path.rsplit("::").next().unwrap_or_default().to_owned()
}

fn in_form(name: &str, (parts, levels): (usize, usize)) -> String {
    let label = with_short_paths(&with_levels(name, levels), parts);
    shortened(&label, LONGEST)
}

/// Drops the lists of arguments that lie inside `levels` others. The brackets of Rust's
/// `<T as Trait>` and `<impl T>` hold no arguments.
fn with_levels(name: &str, levels: usize) -> String {
    // Each open bracket's closing one, and whether it holds arguments.
    let (mut open, mut depth, mut kept) = (Vec::new(), 0, String::new());
    for (at, character) in name.char_indices() {
        let (before, after) = name.split_at(at);
        let is_operator = || before.trim_end_matches('<').ends_with("operator");
        if matches!(character, '<' | '(') && !is_operator() {
            let holds_arguments = before.ends_with(|it: char| is_in_word(it) || it == '>')
                || character == '<' && before.ends_with("::") && !after.starts_with("<impl ");
            open.push((if character == '<' { '>' } else { ')' }, holds_arguments));
            depth += usize::from(holds_arguments);
            if holds_arguments && depth - 1 == levels {
                kept.truncate(kept.trim_end_matches(':').len());
            }
        }
        if depth <= levels {
            kept.push(character);
        }
        let closed = open.pop_if(|it| it.0 == character && !before.ends_with('-'));
        depth -= usize::from(closed.is_some_and(|it| it.1));
    }
    kept
}

/// Keeps the last `parts` of each path, and one fewer of a path in brackets. Closures do not count.
fn with_short_paths(name: &str, parts: usize) -> String {
    let is_in_path = |it: char| is_in_word(it) || ":{}#~".contains(it);
    let (mut depth, mut kept) = (0_usize, String::new());
    for piece in name.split_inclusive(|it| !is_in_path(it)) {
        let path = piece.trim_end_matches(|it| !is_in_path(it));
        let mut starts = (path.rmatch_indices("::").map(|it| it.0 + 2))
            .filter(|&start| !path[start..].starts_with('{'));
        let start = starts.nth(parts - 1 - depth.min(1));
        kept += &piece[start.unwrap_or(0)..];
        match &piece[path.len()..] {
            "<" | "(" => depth += 1,
            ">" | ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    kept
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_gets_the_shortest_label_that_is_its_own() {
        let cases = [
            ("a::Parser<T>::next", "Parser::next"),
            ("a::b::Table<u8>::grow", "b::Table<u8>::grow"),
            ("a::b::Table<c::Key>::grow", "b::Table<Key>::grow"),
            ("app::http::Server::new", "http::Server::new"),
            ("app::grpc::Server::new", "grpc::Server::new"),
            ("app::cache::fill::{{closure}}", "cache::fill::{{closure}}"),
            ("app::index::fill::{closure#0}", "index::fill::{closure#0}"),
            (
                "<a::Key as core::clone::Clone>::clone",
                "<Key as Clone>::clone",
            ),
            ("a::b::<impl a::c::Engine>::run", "b::<impl Engine>::run"),
            ("std::panic::catch::<fn() -> u8, u8>", "panic::catch"),
            ("Json::Value::Value(int)", "Value::Value(int)"),
            ("Json::Value::Value(Json::Kind)", "Value::Value(Kind)"),
            (
                "Json::Value::operator<(Json::Value)",
                "Value::operator<(Value)",
            ),
        ];
        assert_eq!(labels(&cases.map(|it| it.0)), cases.map(|it| it.1));
    }

    #[test]
    fn very_long_names_that_differ_in_the_middle_are_numbered() {
        let names = [1, 2].map(|it| format!("f<{0}{it}{0}>", "é".repeat(500)));
        assert_eq!(labels(&[&names[0], &names[1]]), ["f #1", "f #2"]);
    }
}
