//! What inline assembly says about copying its function.

use crate::text::unescape;

/// Whether a second copy of this inline assembly would define some name twice.
pub(super) fn defines_symbols(escaped: &[u8]) -> bool {
    let code = without_operands(&unescape(escaped));
    // A `/*` may itself stand in a string or in another comment, so both readings count.
    has_definition(&code) || has_definition(&without_block_comments(&code))
}

fn without_block_comments(code: &str) -> String {
    let (mut plain, mut rest) = (String::new(), code);
    while let Some((before, comment)) = rest.split_once("/*") {
        plain += before;
        plain.push(' ');
        rest = comment.split_once("*/").map_or("", |it| it.1);
    }
    plain + rest
}

fn has_definition(code: &str) -> bool {
    // The last three can define a name that is not spelled out here.
    const DIRECTIVES: [&str; 15] = [
        ".set", ".equ", ".equiv", ".eqv", ".macro", ".comm", ".lcomm", ".globl", ".global",
        ".weakref", ".symver", ".file", ".irp", ".irpc", ".include",
    ];
    let is_name = |c: char| c.is_alphanumeric() || "_.$@?\"".contains(c);
    code.split(['\n', '\r', ';']).any(|mut statement| {
        loop {
            statement = statement.trim_start();
            let (name, rest) =
                statement.split_at(statement.find(|c| !is_name(c)).unwrap_or(statement.len()));
            // Numeric labels may be defined again.
            match rest.trim_start().strip_prefix([':', '=']) {
                Some(rest) if !name.is_empty() && name.bytes().all(|it| it.is_ascii_digit()) => {
                    statement = rest
                }
                Some(_) => return !name.is_empty(),
                None => return DIRECTIVES.iter().any(|it| it.eq_ignore_ascii_case(name)),
            }
        }
    })
}

/// Turns each `${...}` into one character. `${:uid}` differs in every copy, so it ends the name;
/// anything else, such as a constant operand, is part of the name.
fn without_operands(code: &str) -> String {
    let mut pieces = code.split("${");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (operand, rest) = piece.split_once('}').unwrap_or(("", piece));
        plain.push(match operand {
            ":uid" | ":comment" => '#',
            _ => '$',
        });
        plain += rest;
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::defines_symbols;

    #[test]
    fn a_label_is_safe_only_if_each_copy_gets_its_own() {
        for named in [
            "here: nop",
            "nop\\0Asite${0:c}: nop",
            "${:private}a:",
            "a = 1",
            "/* a\\0Anote */ here /**/ : nop",
            "# /*\\0Ahere: nop",
            ".SET a, 1",
        ] {
            assert!(defines_symbols(named.as_bytes()), "{named}");
        }
        for safe in [
            "/* a: b */ 1: nop",
            "a${:uid}: mov %fs:0, ${0:q}",
            "${:comment} note: x",
        ] {
            assert!(!defines_symbols(safe.as_bytes()), "{safe}");
        }
    }
}
