//! The table of call sites that an instrumented program carries for the recorder.
//!
//! It has a profile's tables of files, functions and frames. Then comes the number of sites, and
//! for each a flag and a list of frames. One build writes the table and links its reader, so no
//! other version is ever read.

use alloc::vec::Vec;

use crate::read::Cursor;
use crate::write::Writer;
use crate::{Error, Frame};

const MAGIC: &[u8] = b"heapsplit.sites\0";
const VERSION: u64 = 1;

/// A call that the recorder keeps track of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// Indexes into the table's frames, innermost first. Inlining gives a call several.
    pub frames: Vec<u32>,
    /// Whether it calls a library that may keep blocks, and use them unseen.
    pub enters_library: bool,
}

/// Every such call of a program. Site 1 is the first.
#[derive(Clone, Debug, Default)]
pub struct SiteTable<'a> {
    /// What the sites refer to.
    pub frames: Vec<Frame<'a>>,
    /// In the order of their numbers.
    pub sites: Vec<Site>,
}

impl<'a> SiteTable<'a> {
    /// The table as it is stored.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer(MAGIC.to_vec());
        out.number(VERSION);
        out.frames(&self.frames);
        out.count(self.sites.len());
        for site in &self.sites {
            out.number(site.enters_library.into());
            out.count(site.frames.len());
            site.frames.iter().for_each(|&it| out.number(it.into()));
        }
        out.0
    }

    /// Reads a table, and checks its indexes.
    pub fn read(data: &'a [u8]) -> Result<Self, Error> {
        let mut cursor = Cursor::new(data);
        cursor.header(MAGIC, VERSION, "a table of sites'")?;
        let frames = cursor.frames()?;
        let sites = cursor.list("sites", |cursor| {
            Ok(Site {
                enters_library: cursor.bounded(1, "a site's flag")? == 1,
                frames: cursor.list("frames of a site", |it| {
                    Ok(it.index(frames.len(), "a site's frame")? as u32)
                })?,
            })
        })?;
        Ok(Self { frames, sites })
    }

    /// The site with this number.
    pub fn site(&self, number: u32) -> Option<&Site> {
        self.sites.get(number.checked_sub(1)? as usize)
    }
}
