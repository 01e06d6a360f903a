//! The terminal view: why one function, line or context ended up as it did.

use heapsplit_decide::Reason;

use crate::Error;
use crate::model::{Call, Context, Copy, CopyReason, Function, Model};
use crate::names::{printable, shortened};
use crate::remedies::cause_and_remedy;
use crate::units::{Bytes, counted, rounded};

/// How an explanation is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    width: Option<usize>,
    colour: bool,
    top: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            width: None,
            colour: false,
            top: 5,
        }
    }
}

impl Style {
    /// Fits lines into this many columns. By default nothing is wrapped or shortened.
    #[must_use]
    pub fn width(self, columns: Option<usize>) -> Self {
        Self {
            width: columns.map(|columns| columns.max(40)),
            ..self
        }
    }

    /// Says whether headings use terminal escapes. By default they do not.
    #[must_use]
    pub fn colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Shows at most this many contexts, functions and copies of each; 5 by default.
    #[must_use]
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }
}

impl Model {
    pub fn explain(&self, query: &str, style: Style) -> Result<String, Error> {
        let mut page = Page {
            report: self,
            style,
            text: String::new(),
        };
        let (functions, mut contexts) = match query.trim_start_matches('#').parse::<usize>() {
            Ok(number) => (
                Vec::new(),
                Vec::from_iter((number < self.contexts.len()).then_some(number)),
            ),
            Err(_) => self.search(query),
        };
        if functions.is_empty() && contexts.is_empty() {
            return Err(Error::NoMatch(query.to_owned()));
        }
        functions
            .iter()
            .take(style.top)
            .for_each(|&(function, copy)| page.function(function, copy));
        page.remainder(functions.len(), "copied functions");
        contexts.sort_by_key(|&at| {
            (
                !self.contexts[at].alloc_type.is_hint(),
                std::cmp::Reverse(self.contexts[at].bytes),
            )
        });
        contexts
            .iter()
            .take(style.top)
            .for_each(|&number| page.context(number));
        page.remainder(contexts.len(), "contexts");
        Ok(page.text.trim_start().to_owned())
    }

    /// The copied functions that the query names, and the contexts that run through what it names.
    fn search(&self, query: &str) -> (Vec<(&Function, Option<u32>)>, Vec<usize>) {
        let split = |separator| {
            query
                .rsplit_once(separator)
                .and_then(|(start, number)| Some((start, number.parse::<u32>().ok()?)))
        };
        let (name, copy) =
            split(".memprof.").map_or((query, None), |(name, copy)| (name, Some(copy)));
        let is_exactly =
            |it: &Function| it.symbol == name || it.name.split('(').next() == Some(name);
        let exact = self.functions.iter().any(is_exactly);
        let names = |it: &Function| {
            if exact {
                is_exactly(it)
            } else {
                it.name.contains(name)
            }
        };
        let fits = |call: &Call| match split(":") {
            Some((file, line)) => call
                .places
                .iter()
                .any(|it| it.line == line && std::path::Path::new(&it.file).ends_with(file)),
            None => {
                call.function.is_some_and(|at| names(&self.functions[at]))
                    || (!exact
                        && call
                            .places
                            .iter()
                            .any(|place| place.function.contains(name)))
            }
        };
        let chosen: Vec<_> = self.calls.iter().map(fits).collect();
        let runs_through = |it: &Context| {
            it.path
                .iter()
                .any(|&(call, at)| chosen[call] && copy.is_none_or(|copy| copy == at))
        };
        let functions = self
            .functions
            .iter()
            .filter(|it| names(it) && it.copies.len() >= copy.unwrap_or(1) as usize);
        let contexts = (0..self.contexts.len()).filter(|&at| runs_through(&self.contexts[at]));
        (
            functions.map(|function| (function, copy)).collect(),
            contexts.collect(),
        )
    }
}

struct Page<'a> {
    report: &'a Model,
    style: Style,
    text: String,
}

impl Page<'_> {
    fn heading(&mut self, before: &str, after: &str) {
        let (on, off) = if self.style.colour {
            ("\x1b[1m", "\x1b[0m")
        } else {
            ("", "")
        };
        self.text += &format!("\n{on}{}{off}\n", self.fitted(before, after));
    }

    /// Joins the two, shortening the first in its middle if the line would be too long.
    fn fitted(&self, long: &str, after: &str) -> String {
        let room = self.style.width.map_or(usize::MAX, |width| {
            width.saturating_sub(after.chars().count()).max(width / 3)
        });
        let line = shortened(&printable(long), room) + &printable(after);
        shortened(&line, self.style.width.unwrap_or(usize::MAX))
    }

    fn field(&mut self, label: &str, value: &str) {
        let (first, rest) = (format!("  {label:<10}"), " ".repeat(12));
        let layout = textwrap::Options::new(self.style.width.unwrap_or(usize::MAX / 2));
        self.text += &textwrap::fill(
            &printable(value),
            layout.initial_indent(&first).subsequent_indent(&rest),
        );
        self.text.push('\n');
    }

    fn remainder(&mut self, total: usize, what: &str) {
        if total > self.style.top {
            self.text += &format!("\n{} more {what}; raise --top\n", total - self.style.top);
        }
    }

    fn function(&mut self, function: &Function, only: Option<u32>) {
        let copies = counted(function.copies.len() as u64, "copy", "copies");
        self.heading(
            &function.name,
            &format!(": {copies} of {} instructions", function.instructions),
        );
        let numbered = function
            .copies
            .iter()
            .zip(1..)
            .filter(|&(_, number)| only.is_none_or(|only| only == number));
        for (copy, number) in numbered.take(self.style.top) {
            self.field(&format!("copy {number}"), &self.copy_reason(copy));
        }
        self.remainder(only.map_or(function.copies.len(), |_| 1), "copies");
    }

    fn copy_reason(&self, copy: &Copy) -> String {
        let named = |&number: &usize| {
            format!(
                "context {number} ({})",
                self.report.contexts[number].alloc_type
            )
        };
        let forcing = copy
            .contexts
            .iter()
            .map(named)
            .collect::<Vec<_>>()
            .join(" and ");
        match copy.reason {
            CopyReason::Conflict => {
                format!("{forcing} need different hints from one allocation call")
            }
            CopyReason::ApartFromUnlisted => {
                format!("{forcing} needs a hint that the paths which LLVM pruned must not get")
            }
            CopyReason::OriginalNotEditable => {
                "the original needs a change, but the linker may replace it".into()
            }
            CopyReason::OtherCallers => {
                "it serves paths that must not get the original's hints".into()
            }
        }
    }

    fn evidence(&mut self, context: &Context) {
        let Some(rule) = &self.report.summary.thresholds else {
            return self.field("evidence", "an annotation in the module");
        };
        // The lines below say all there is to say about thresholds.
        if let Some(reason) = context.reason.filter(|&it| it != Reason::Thresholds) {
            self.field("reason", &format!("it {reason}"));
        }
        if let Some(held) = context.held {
            let [peak, trough, pinned] = [held.at_peak, held.at_trough, held.pinned].map(Bytes);
            let text = format!("{peak} at a peak, and {trough} after it, which pins {pinned} more");
            self.field("holds", &text);
            if held.is_beyond_splitting() {
                self.field(
                    "",
                    "no split can free that: what stays and what goes both come from this path",
                );
            }
        }
        if let Some(live) = context.live_at_end {
            self.field("holds", &format!("{} at the end", Bytes(live)));
        }
        let limit = |words: String| {
            if rule.cold_touched.is_none() {
                format!("; cold needs {words}")
            } else {
                String::new()
            }
        };
        if let Some(lifetime) = context.lifetime.map(rounded) {
            let limit = limit(format!("at least {} s", rounded(rule.cold_lifetime)));
            self.field("lifetime", &format!("{lifetime} s{limit}"));
        }
        if let Some(density) = context.density.map(rounded) {
            let limit = limit(format!("under {}", rounded(rule.cold_density)));
            self.field(
                "density",
                &format!("{density} accesses per byte per second{limit}"),
            );
        }
        if let Some((touched, limit)) = context.touched.zip(rule.cold_touched) {
            let [touched, limit] = [touched, limit].map(|share| rounded(100.0 * share));
            self.field(
                "touched",
                &format!("in {touched}% of the run; cold needs long-lived and under {limit}%"),
            );
        }
    }

    fn context(&mut self, number: usize) {
        let report = self.report;
        let context = &report.contexts[number];
        let size = if context.bytes > 0 {
            format!(", {}", Bytes(context.bytes))
        } else {
            String::new()
        };
        self.heading(
            &format!("context {number}: {}{size}", context.alloc_type),
            "",
        );
        self.evidence(context);
        self.field(
            "hint",
            if context.hint.is_hint() {
                context.hint.name()
            } else {
                "none"
            },
        );
        if let Some((cause, remedy)) = context.missed.map(cause_and_remedy) {
            self.field("missed", cause);
            context
                .detail
                .iter()
                .for_each(|detail| self.field("", detail));
            self.field("remedy", remedy);
        }
        self.field("path", "outermost first");
        for &(call, copy) in &context.path {
            for (depth, place) in report.calls[call].places.iter().rev().enumerate() {
                let tag = match (depth, copy) {
                    (0, 0) => String::new(),
                    (0, _) => format!("copy {copy}"),
                    _ => "inlined".to_owned(),
                };
                self.text += &self.fitted(
                    &format!("    {tag:<8}{}", place.function),
                    &place.position(),
                );
                self.text.push('\n');
            }
        }
    }
}
