//! Spans, and the tokens of LLVM's assembly language.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, type, number or label.
    Word,
    /// `@name`
    Global,
    /// `%name`
    Local,
    /// `!7`
    Node(u32),
    /// `!dbg` or `!DILocation`
    MetadataName,
    /// `#7`
    Group(u32),
    String,
    /// A string with no closing quote.
    Unterminated,
    Open,
    Close,
    /// Any other single byte.
    Mark(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Span,
    /// How many brackets enclose it. A bracket does not enclose itself.
    pub depth: i32,
}

const NAME_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// The tokens of a span, without comments.
pub(crate) struct Tokens<'t> {
    text: &'t [u8],
    at: usize,
    depth: i32,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t [u8], span: Span) -> Self {
        Self {
            text: &text[..span.end as usize],
            at: span.start as usize,
            depth: 0,
        }
    }

    pub fn depth(&self) -> i32 {
        self.depth
    }

    #[inline]
    fn skip_name(&mut self) {
        let rest = &self.text[self.at..];
        self.at += rest
            .iter()
            .position(|&byte| !NAME_BYTES[usize::from(byte)])
            .unwrap_or(rest.len());
    }

    /// A quote inside a string is always written `\22`, so the next one ends it.
    fn rest_of_string(&mut self, kind: Kind) -> Kind {
        let end = memchr::memchr(b'"', &self.text[self.at..]);
        self.at = end.map_or(self.text.len(), |end| self.at + end + 1);
        end.map_or(Kind::Unterminated, |_| kind)
    }

    fn rest_of_name(&mut self, kind: Kind) -> Kind {
        if self.text.get(self.at) == Some(&b'"') {
            self.at += 1;
            return self.rest_of_string(kind);
        }
        self.skip_name();
        kind
    }

    fn rest_of_numbered(&mut self, numbered: fn(u32) -> Kind, named: Kind, mark: u8) -> Kind {
        let start = self.at;
        self.skip_name();
        match &self.text[start..self.at] {
            [] => Kind::Mark(mark),
            digits @ [b'0'..=b'9', ..] => numbered(number(digits).map_or(u32::MAX, saturate)),
            _ => named,
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    #[inline(always)]
    fn next(&mut self) -> Option<Token> {
        loop {
            let (start, byte) = (self.at, *self.text.get(self.at)?);
            self.at += 1;
            let kind = match byte {
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b';' => {
                    self.at = line_end(self.text, start);
                    continue;
                }
                b'@' => self.rest_of_name(Kind::Global),
                b'%' => self.rest_of_name(Kind::Local),
                b'!' => self.rest_of_numbered(Kind::Node, Kind::MetadataName, byte),
                b'#' => self.rest_of_numbered(Kind::Group, Kind::Word, byte),
                b'"' => self.rest_of_string(Kind::String),
                b'(' | b'[' | b'{' | b'<' => Kind::Open,
                b')' | b']' | b'}' | b'>' => Kind::Close,
                _ if NAME_BYTES[usize::from(byte)] => {
                    self.skip_name();
                    Kind::Word
                }
                _ => Kind::Mark(byte),
            };
            self.depth = self.depth.saturating_sub(i32::from(kind == Kind::Close));
            let depth = self.depth;
            self.depth = self.depth.saturating_add(i32::from(kind == Kind::Open));
            return Some(Token {
                kind,
                span: Span::new(start, self.at),
                depth,
            });
        }
    }
}

/// The position just past the newline that ends this line, or the end of the text.
pub(crate) fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |newline| from + newline + 1)
}

/// A decimal integer. A negative one wraps, as LLVM prints 64-bit hashes signed.
pub(crate) fn number(text: &[u8]) -> Option<u64> {
    match leading_number(text)? {
        (value, length) if length == text.len() => Some(value),
        _ => None,
    }
}

/// The integer that `text` starts with, and its length.
pub(crate) fn leading_number(text: &[u8]) -> Option<(u64, usize)> {
    let sign = usize::from(text.first() == Some(&b'-'));
    let (mut value, mut at) = (0_u64, sign);
    while let Some(eight) = text
        .get(at..)
        .and_then(<[u8]>::first_chunk)
        .and_then(eight_digits)
    {
        value = value.wrapping_mul(100_000_000).wrapping_add(eight);
        at += 8;
    }
    while let Some(&digit @ b'0'..=b'9') = text.get(at) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        at += 1;
    }
    (1..=20).contains(&(at - sign)).then(|| {
        (
            if sign == 1 {
                value.wrapping_neg()
            } else {
                value
            },
            at,
        )
    })
}

/// Converts eight digits at once. Stack ids have nineteen, and fill most of an annotated module.
fn eight_digits(bytes: &[u8; 8]) -> Option<u64> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * 0x30);
    if (digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff)
}

pub(crate) fn saturate(value: u64) -> u32 {
    u32::try_from(value).unwrap_or(u32::MAX)
}

/// A name or string token without its sigil and quotes. Escapes stay.
pub(crate) fn bare(token: &[u8]) -> &[u8] {
    match token {
        [b'"', inner @ .., b'"'] | [_, b'"', inner @ .., b'"'] | [_, inner @ ..] => inner,
        [] => token,
    }
}

/// Decodes the `\XX` and `\\` escapes of a name or string.
pub(crate) fn unescape(escaped: &[u8]) -> Cow<'_, str> {
    if !escaped.contains(&b'\\') {
        return String::from_utf8_lossy(escaped);
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let (mut bytes, mut rest) = (Vec::new(), escaped);
    while let [first, tail @ ..] = rest {
        let (byte, after) = match (first, tail) {
            (b'\\', [b'\\', after @ ..]) => (b'\\', after),
            (b'\\', [high, low, after @ ..]) => hex(*high)
                .zip(hex(*low))
                .map_or((*first, tail), |(h, l)| ((h * 16 + l) as u8, after)),
            _ => (*first, tail),
        };
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// The inside of a string, as LLVM would print it.
pub(crate) fn escape(text: impl AsRef<[u8]>) -> String {
    let mut escaped = String::new();
    let digit = |value: u8| char::from(b"0123456789ABCDEF"[usize::from(value)]);
    for &byte in text.as_ref() {
        match byte {
            b'\\' => escaped.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => escaped.push(byte.into()),
            _ => escaped.extend(['\\', digit(byte >> 4), digit(byte & 15)]),
        }
    }
    escaped
}
