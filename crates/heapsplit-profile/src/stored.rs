//! A [`Profile`] to and from the `heapsplit.profile` format, which `heapsplit-codec` defines.

use std::io;

pub(crate) use heapsplit_codec::MAGIC;
use heapsplit_codec::{self as codec, NOMINAL_TIME, Reader};

use crate::{Error, Frame, Measures, Profile, ProfileBuilder};

impl Profile {
    /// Whether `data` starts as the `heapsplit.profile` format does.
    #[doc(hidden)]
    pub fn is_stored_in(data: &[u8]) -> bool {
        data.starts_with(MAGIC)
    }

    /// Writes the profile in the `heapsplit.profile` format, which [`read`](crate::read) takes.
    pub fn write(&self, mut out: impl io::Write) -> io::Result<()> {
        out.write_all(&encode(self))
    }
}

fn stored_frames(profile: &Profile) -> Vec<codec::Frame<'_>> {
    let stored_frame = |(frame, index): (&Frame, u32)| codec::Frame {
        function: frame.function,
        line_offset: frame.line_offset,
        column: frame.column,
        inline: frame.inline,
        name: (profile.names.get(&frame.function)).map_or("", String::as_str),
        location: profile.frame_location(index),
    };
    profile.frames.iter().zip(0..).map(stored_frame).collect()
}

impl ProfileBuilder {
    /// The recorder's table of call sites. Each is a stack of this builder's frames, and whether it
    /// enters a library.
    #[doc(hidden)]
    pub fn encode_sites<'s>(self, sites: impl Iterator<Item = (&'s [u32], bool)>) -> Vec<u8> {
        let profile = self.finish();
        let site = |(frames, enters_library): (&[u32], bool)| codec::Site {
            frames: frames.to_vec(),
            enters_library,
        };
        let (frames, sites) = (stored_frames(&profile), sites.map(site).collect());
        codec::SiteTable { frames, sites }.encode()
    }
}

fn encode(profile: &Profile) -> Vec<u8> {
    let frames = stored_frames(profile);
    let contexts = profile.contexts().map(|it| (it.stack(), it)).collect();
    let flags = u64::from(profile.nominal_time) * NOMINAL_TIME;
    codec::encode(
        flags,
        &frames,
        contexts,
        |it| it.measures().0,
        &profile.timeline,
    )
}

/// Also says whether the frames are still addresses.
pub(crate) fn decode(data: &[u8]) -> Result<(Profile, bool), Error> {
    let reader = Reader::new(data).map_err(explained)?;
    let mut builder = ProfileBuilder::new();
    let add_frame = |stored: &codec::Frame<'_>| {
        let frame = Frame::new(stored.function, stored.line_offset, stored.column);
        let index = builder.frame(frame.inlined(stored.inline));
        if let Some((file, line)) = stored.location {
            builder.locate(index, file, line);
        }
        index
    };
    let indexes: Vec<u32> = reader.frames.iter().map(add_frame).collect();
    let mut stack = Vec::new();
    let add_context = |frames: &[u32], sums: &codec::Sums| {
        stack.clear();
        stack.extend(frames.iter().map(|&it| indexes[it as usize]));
        builder.add(&stack, &Measures(*sums));
    };
    let timeline = reader.for_each_context(add_context).map_err(explained)?;

    let mut profile = builder.finish();
    for frame in reader.frames.iter().filter(|it| !it.name.is_empty()) {
        (profile.names.entry(frame.function)).or_insert_with(|| frame.name.to_owned());
    }
    profile.timeline = timeline;
    profile.nominal_time = reader.flags & NOMINAL_TIME != 0;
    Ok((profile, reader.flags & codec::ADDRESSES != 0))
}

fn explained(error: codec::Error) -> Error {
    match error {
        codec::Error::Version(found) => Error::Version {
            format: "heapsplit.profile",
            found,
            supported: "1",
        },
        codec::Error::Damaged { offset, problem } => Error::damaged(offset, problem),
    }
}
