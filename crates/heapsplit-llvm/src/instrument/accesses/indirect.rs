//! Accesses whose addresses are no operand: a vector's lanes, and a string's characters.

use super::Prober;
use crate::text::{Kind, Token, number};

impl Prober<'_, '_> {
    /// libstdc++ reads a string's characters unseen. It takes 32 bytes, and starts with their address.
    pub(super) fn touch_strings(&mut self, at: u32, arguments: &[Token]) {
        let arguments = arguments.split(|it| it.depth == 1 && it.kind == Kind::Mark(b','));
        for (position, tokens) in arguments.enumerate() {
            let words: Vec<_> = tokens.iter().map(|it| self.module.slice(it.span)).collect();
            let is_string =
                (words.windows(3)).any(|it| matches!(it, [b"dereferenceable", b"(", b"32"]));
            if let (true, [b"ptr", .., string @ [b'%' | b'@', ..]]) = (is_string, &words[..]) {
                let (name, string) = (
                    format!("%heapsplit.text.{at}.{position}"),
                    String::from_utf8_lossy(string),
                );
                self.edits.precede(
                    at,
                    format_args!(
                        "{name}.raw = load ptr, ptr {string}, align 1\n  \
                     {name} = freeze ptr {name}.raw\n  \
                     call void @heapsplit.touch(ptr {name}, i64 1)"
                    ),
                );
            }
        }
    }

    /// A masked load or store, a gather or a scatter, which may reach a page for each lane.
    pub(super) fn visit_vector_access(&mut self, at: u32, name: &[u8], arguments: &[Token]) {
        let module = self.module;
        let arguments: Vec<Vec<_>> = arguments
            .split(|it| it.depth == 1 && it.kind == Kind::Mark(b','))
            .map(|tokens| tokens.iter().map(|it| module.slice(it.span)).collect())
            .collect();
        let is_indexed = [&b"gather"[..], b"scatter"]
            .iter()
            .any(|it| memchr::memmem::find(name, it).is_some());
        for (position, argument) in arguments.iter().enumerate() {
            let text = String::from_utf8_lossy;
            match argument[..] {
                [b"<", lanes, b"x", b"ptr", b">", .., pointers @ [b'%', ..]] => {
                    self.touch_lanes(at, &text(lanes), &text(pointers));
                }
                [b"ptr", .., base @ [b'%', ..]] if !argument.contains(&&b"addrspace"[..]) => {
                    self.touch(at, base, 1);
                    // x86 gives a base, then indices, and last their scale.
                    let indices = arguments[position + 1..]
                        .iter()
                        .find(|it| !it.contains(&&b"i1"[..]));
                    let scale = arguments.last().and_then(|it| number(it.last()?));
                    if let (
                        true,
                        Some(scale),
                        Some(
                            &[
                                b"<",
                                lanes,
                                b"x",
                                width @ (b"i32" | b"i64"),
                                b">",
                                ..,
                                indices @ [b'%', ..],
                            ],
                        ),
                    ) = (is_indexed, scale, indices.map(Vec::as_slice))
                    {
                        let [lanes, width, indices, base] = [lanes, width, indices, base].map(text);
                        let pointers = format!("%heapsplit.lanes.{at}");
                        self.edits.precede(at, format_args!(
                            "{pointers} = getelementptr [{scale} x i8], ptr {base}, <{lanes} x {width}> {indices}"
                        ));
                        self.touch_lanes(at, &lanes, &pointers);
                    }
                }
                _ => {}
            }
        }
    }

    /// A probe is safe at any address, but a lane that is masked off may hold poison.
    fn touch_lanes(&mut self, at: u32, lanes: &str, pointers: &str) {
        for lane in 0..lanes.parse().unwrap_or(0_u16) {
            let name = format!("%heapsplit.lane.{at}.{lane}");
            self.edits.precede(
                at,
                format_args!(
                    "{name}.raw = extractelement <{lanes} x ptr> {pointers}, i32 {lane}\n  \
                 {name} = freeze ptr {name}.raw\n  \
                 call void @heapsplit.touch(ptr {name}, i64 1)"
                ),
            );
        }
    }
}
