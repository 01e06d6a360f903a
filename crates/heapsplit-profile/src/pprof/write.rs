//! Writing a profile for `pprof`.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::schema::{Function, Line, Location, Mapping, Pprof, Sample, ValueType};
use crate::{Frame, Profile};

const SAMPLE_TYPES: [(&str, &str); 6] = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
    ("peak_space", "bytes"),
    ("pinned_space", "bytes"),
];

impl Profile {
    /// Writes it in pprof's format, with the bytes that were allocated, [live](Self::live_bytes),
    /// live at a peak and pinned after it.
    pub fn write_pprof(&self, out: impl Write) -> io::Result<()> {
        let (mut pprof, mut strings) = (Pprof::default(), FxHashMap::default());
        let mut intern = |text: &str| {
            *strings.entry(text.to_owned()).or_insert_with(|| {
                pprof.strings.push(text.to_owned());
                pprof.strings.len() as i64 - 1
            })
        };
        intern("");
        let value_type = |(name, unit)| ValueType {
            name: intern(name),
            unit: intern(unit),
        };
        pprof.sample_types = SAMPLE_TYPES.map(value_type).into();
        pprof.default_sample_type = intern("inuse_space");
        // This tells pprof not to look for a binary.
        pprof.mappings.push(Mapping {
            id: 1,
            has_functions: true,
            has_files: true,
            has_lines: true,
            ..Mapping::default()
        });

        let mut function_ids = FxHashMap::default();
        for (frame, index) in self.frames().iter().zip(0..) {
            let (file, line) = self.frame_location(index).unwrap_or_default();
            let is_relative = frame.column != Frame::ABSOLUTE_LINE;
            let first_line = if is_relative && line > 0 {
                line.wrapping_sub(frame.line_offset)
            } else {
                0
            };
            let function_id = *function_ids
                .entry((frame.function, file, first_line))
                .or_insert_with(|| {
                    let id = pprof.functions.len() as u64 + 1;
                    pprof.functions.push(Function {
                        id,
                        name: intern(&self.readable_name(index)),
                        symbol: intern(self.function_name(frame.function).unwrap_or_default()),
                        file: intern(file),
                        first_line: first_line.into(),
                    });
                    id
                });
            let column = if is_relative { frame.column.into() } else { 0 };
            let lines = vec![Line {
                function_id,
                line: line.into(),
                column,
            }];
            pprof.locations.push(Location {
                id: u64::from(index) + 1,
                mapping_id: 1,
                address: 0,
                lines,
            });
        }
        let falls = self.fall_count().max(1);
        for (context, live) in self.contexts().zip(self.live_bytes()) {
            let (count, bytes, sums) = (
                context.count(),
                context.bytes(),
                context.falls().unwrap_or_default(),
            );
            let live_count = (live as f64 / bytes.max(1) as f64 * count as f64).round() as u64;
            let values = [
                count,
                bytes,
                live_count,
                live,
                sums.at_peaks / falls,
                sums.pinned / falls,
            ];
            pprof.samples.push(Sample {
                location_ids: context
                    .stack()
                    .iter()
                    .map(|&it| u64::from(it) + 1)
                    .collect(),
                values: values
                    .map(|it| i64::try_from(it).unwrap_or(i64::MAX))
                    .into(),
            });
        }
        let mut packed = GzEncoder::new(out, Compression::default());
        packed.write_all(&pprof.encode_to_vec())?;
        packed.finish().map(drop)
    }
}
