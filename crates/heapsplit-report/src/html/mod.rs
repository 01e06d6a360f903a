//! The HTML view: one file that works offline. Its sources are in `page/`.
//!
//! The data and the scripts are written in base 64, so no name can ever be read as markup.

mod contexts;
mod data;
mod flags;
mod selection;
mod tables;

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE_64;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::model::Model;
use data::PageData;
use selection::Ranking;

/// With the scripts, the page then stays under 10 MB.
const MOST_DATA_BYTES: usize = 9_500_000;

macro_rules! modules {
    ($($name:literal),+) => {
        [$((concat!("page/", $name), include_str!(concat!("../../page/", $name)))),+]
    };
}

/// Each script, after the name that others import it by.
const MODULES: [(&str, &str); 19] = modules!(
    "main.js",
    "address.js",
    "chart.js",
    "data.js",
    "dom.js",
    "frames.js",
    "graph.js",
    "numbers.js",
    "tiles.js",
    "timeline.js",
    "views/changes.js",
    "views/context.js",
    "views/contexts.js",
    "views/flame.js",
    "views/hints.js",
    "views/outcome.js",
    "views/pins.js",
    "views/sites.js",
    "views/thresholds.js"
);
const DAGRE: (&str, &str) = (
    "@dagrejs/dagre",
    include_str!("../../page/vendor/dagre.esm.js"),
);

impl Model {
    pub fn write_html(&self, mut out: impl io::Write) -> io::Result<()> {
        let import = |(name, script): (&str, &str)| {
            let address = format!("data:text/javascript;base64,{}", BASE_64.encode(script));
            (name.to_owned(), address.into())
        };
        let imports: serde_json::Map<_, _> =
            (MODULES.into_iter().chain([DAGRE]).map(import)).collect();
        write!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n{}<style>\n{}</style>\n{}\
             <!-- Graphs are laid out by dagre, under this licence:\n{}-->\n\
             <script type=\"application/gzip\" id=\"data\">{}</script>\n\
             <script type=\"importmap\">{}</script>\n\
             <script type=\"module\">import \"page/main.js\";</script>\n</html>\n",
            include_str!("../../page/head.html"),
            include_str!("../../page/page.css"),
            include_str!("../../page/body.html"),
            include_str!("../../page/vendor/dagre.LICENSE"),
            self.packed(MOST_DATA_BYTES)?,
            serde_json::json!({ "imports": imports }),
        )
    }

    /// The page's data, with as many contexts as fit in `room`.
    fn packed(&self, room: usize) -> io::Result<String> {
        let ranking = Ranking::new(&self.contexts);
        let mut depth = ranking.first_depth();
        loop {
            let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
            let json = serde_json::to_vec(&PageData::new(self, &ranking.down_to(depth)))?;
            io::Write::write_all(&mut packer, &json)?;
            let text = BASE_64.encode(packer.finish()?);
            if text.len() <= room || depth == 0 {
                return Ok(text);
            }
            depth = (0.8 * depth as f64 * room as f64 / text.len() as f64) as usize;
        }
    }
}
