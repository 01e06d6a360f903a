//! Showing names that come from the user's program.

/// Text for a terminal, to which a name must not be able to send an escape.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

pub(crate) fn shortened(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let tail = limit / 3;
    text.chars()
        .take(limit - tail - 1)
        .chain(['…'])
        .chain(text.chars().skip(length - tail))
        .collect()
}

/// Empties the template arguments, which are most of a long C++ name.
pub(crate) fn without_arguments(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0_usize);
    for character in name.chars() {
        let opens = character == '<'
            && (depth > 0
                || short.ends_with(|it: char| it.is_alphanumeric() || it == '_')
                    && !short.ends_with("operator"));
        match (character, depth) {
            _ if opens => depth += 1,
            ('>', 1) => (depth, short) = (0, short + "<…>"),
            ('>', 2..) => depth -= 1,
            (_, 0) => short.push(character),
            _ => {}
        }
    }
    short
}
