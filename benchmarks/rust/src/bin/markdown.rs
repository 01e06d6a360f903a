//! A batch tool on `pulldown-cmark`: renders a book's chapters to HTML.

use drivers::{arguments, text};
use pulldown_cmark::{Parser, html};

fn main() {
    let (chapters, mut rng) = arguments();
    let mut section = |_| {
        let [title, prose, item, link] = [3, 60, 8, 1].map(|words| text(&mut rng, words));
        format!("## {title}\n\n{prose} *{item}*\n\n- [{item}](/{link})\n- `{link}`\n\n> {item}\n\n")
    };
    let book: Vec<String> = (0..chapters)
        .map(|_| (0..200).map(&mut section).collect())
        .collect();
    let render = |chapter: &String| {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new(chapter));
        page
    };
    book.iter().map(render).for_each(|page| print!("{page}"));
}
