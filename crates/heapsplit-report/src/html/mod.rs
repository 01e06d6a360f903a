//! The HTML view: one file that works offline. Its sources are in `page/`.

mod data;

use std::io;

use crate::model::Model;

const SCRIPTS: [&str; 6] = [
    include_str!("../../page/common.js"),
    include_str!("../../page/headline.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/plots.js"),
    include_str!("../../page/sites.js"),
    include_str!("../../page/graph.js"),
];

impl Model {
    pub fn write_html(&self, mut out: impl io::Write) -> io::Result<()> {
        // With no `<` in the data, no name can end the script element or open a comment.
        let data = serde_json::to_string(&data::PageData::new(self))?.replace('<', "\\u003c");
        write!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n{}<style>\n{}</style>\n{}\
             <script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{}</script>\n</html>\n",
            include_str!("../../page/head.html"),
            include_str!("../../page/page.css"),
            include_str!("../../page/body.html"),
            SCRIPTS.concat(),
        )
    }
}
