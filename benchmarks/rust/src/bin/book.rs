//! Prints a book in Markdown, as input for `pulldown-cmark`.

use drivers::{arguments, text};

fn main() {
    let (sections, mut rng) = arguments();
    for _ in 0..sections {
        let [title, prose, item, link] = [3, 60, 8, 1].map(|words| text(&mut rng, words));
        println!("## {title}\n\n{prose} *{item}*\n\n- [{item}](/{link})\n- `{link}`\n\n> {item}\n");
    }
}
