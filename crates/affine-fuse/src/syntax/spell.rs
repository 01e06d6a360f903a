//! Writes the text of operations that fusion has changed or made.

use std::sync::Arc;

use crate::expr::{Atom, Condition, Expr, Operator};
use crate::ir::{Carried, Kind, Loop, MemrefType, Op, Piece, Span, Tables};
use crate::value::Value;

/// Builds a list of pieces.
pub(crate) struct Speller<'a> {
    tables: &'a mut Tables,
    pieces: Vec<Piece>,
}

/// How an expression names its values.
enum Naming<'a> {
    Inline,
    Map {
        dimensions: &'a [Value],
        symbols: &'a [Value],
    },
}

impl<'a> Speller<'a> {
    pub fn new(tables: &'a mut Tables) -> Self {
        Self {
            tables,
            pieces: Vec::new(),
        }
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let span = self.tables.intern(text);
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) if last.end == span.start => last.end = span.end,
            _ => self.pieces.push(Piece::Text(span)),
        }
        self
    }

    pub fn piece(&mut self, piece: Piece) -> &mut Self {
        self.pieces.push(piece);
        self
    }

    pub fn values(&mut self, values: &[Value]) -> &mut Self {
        self.separated(values, |this, value| this.pieces.push(Piece::Use(*value)))
    }

    pub fn spans(&mut self, spans: &[Span]) -> &mut Self {
        self.separated(spans, |this, span| this.pieces.push(Piece::Text(*span)))
    }

    pub fn carried_types(&mut self, carried: &[Carried]) -> &mut Self {
        self.separated(carried, |this, carried| {
            this.pieces.push(Piece::Text(carried.type_text))
        })
    }

    pub fn finish(&mut self) -> Vec<Piece> {
        std::mem::take(&mut self.pieces)
    }

    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            write(self, item);
        }
        self
    }

    fn variable(&mut self, value: Value, naming: &Naming) {
        match naming {
            Naming::Inline if self.tables.info(value).is_symbol => {
                self.text("symbol(").values(&[value]).text(")")
            }
            Naming::Inline => self.values(&[value]),
            Naming::Map {
                dimensions,
                symbols,
            } => match dimensions.binary_search(&value) {
                Ok(position) => self.text(&format!("d{position}")),
                Err(_) => self.text(&format!(
                    "s{}",
                    symbols.partition_point(|&symbol| symbol < value)
                )),
            },
        };
    }

    fn operand(&mut self, expr: &Expr, naming: &Naming) -> &mut Self {
        match expr.as_value() {
            Some(_) => self.expr(expr, naming),
            None => self.text("(").expr(expr, naming).text(")"),
        }
    }

    fn atom(&mut self, atom: &Atom, naming: &Naming) {
        match atom {
            Atom::Value(value) => {
                self.variable(*value, naming);
                self
            }
            Atom::FloorDiv(inner, by) => {
                self.operand(inner, naming).text(&format!(" floordiv {by}"))
            }
            Atom::Mod(inner, by) => self.operand(inner, naming).text(&format!(" mod {by}")),
            Atom::SemiAffine(operator, operands) => {
                let operator = match operator {
                    Operator::Mul => " * ",
                    Operator::FloorDiv => " floordiv ",
                    Operator::CeilDiv => " ceildiv ",
                    Operator::Mod => " mod ",
                };
                self.operand(&operands[0], naming)
                    .text(operator)
                    .operand(&operands[1], naming)
            }
        };
    }

    fn expr(&mut self, expr: &Expr, naming: &Naming) -> &mut Self {
        for (position, (atom, factor)) in expr.terms().iter().enumerate() {
            self.text(match (position, *factor < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            });
            // A leading minus binds more tightly than `floordiv` and `mod`.
            let needs_parentheses = *factor != 1 && !matches!(atom, Atom::Value(_));
            self.text(if needs_parentheses { "(" } else { "" })
                .atom(atom, naming);
            self.text(if needs_parentheses { ")" } else { "" });
            if factor.abs() != 1 {
                self.text(&format!(" * {}", factor.abs()));
            }
        }
        match expr.offset() {
            offset if expr.terms().is_empty() => self.text(&offset.to_string()),
            0 => self,
            offset @ 1.. => self.text(&format!(" + {offset}")),
            offset => self.text(&format!(" - {}", offset.abs())),
        }
    }

    /// A map or set and its operands. Each result is an expression and the text after it.
    fn application(&mut self, keyword: &str, separator: &str, results: &[(&Expr, &str)]) {
        let mut values = Vec::new();
        results
            .iter()
            .for_each(|(expr, _)| expr.for_each_value(&mut |value| values.push(value)));
        values.sort_unstable();
        values.dedup();
        let (symbols, dimensions): (Vec<_>, Vec<_>) = values
            .iter()
            .partition(|&&value| self.tables.info(value).is_symbol);
        let naming = Naming::Map {
            dimensions: &dimensions,
            symbols: &symbols,
        };
        let declare = |this: &mut Self, value: &Value| this.variable(*value, &naming);
        self.text(keyword)
            .text("<(")
            .separated(&dimensions, declare)
            .text(")");
        if !symbols.is_empty() {
            self.text("[").separated(&symbols, declare).text("]");
        }
        self.text(separator)
            .text("(")
            .separated(results, |this, (expr, suffix)| {
                this.expr(expr, &naming).text(suffix);
            });
        self.text(")>(").values(&dimensions).text(")");
        if !symbols.is_empty() {
            self.text("[").values(&symbols).text("]");
        }
    }

    fn map(&mut self, results: &[Expr]) {
        let results: Vec<_> = results.iter().map(|expr| (expr, "")).collect();
        self.application("affine_map", " -> ", &results);
    }

    fn set(&mut self, conditions: &[Condition]) {
        let comparison = |condition: &Condition| {
            if condition.is_equality {
                " == 0"
            } else {
                " >= 0"
            }
        };
        let results: Vec<_> = conditions
            .iter()
            .map(|condition| (&condition.expr, comparison(condition)))
            .collect();
        self.application("affine_set", " : ", &results);
    }

    fn bound(&mut self, keyword: &str, exprs: &[Expr]) {
        let [expr] = exprs else {
            return self.text(keyword).map(exprs);
        };
        if let Some(number) = expr.as_constant() {
            self.text(&number.to_string());
        } else if let Some(value) = expr
            .as_value()
            .filter(|&value| self.tables.info(value).is_symbol)
        {
            self.values(&[value]);
        } else {
            self.map(exprs);
        }
    }

    fn loop_header(&mut self, header: &Loop) {
        self.text("affine.for ").piece(Piece::Def(header.variable));
        self.text(" = ").bound("max ", &header.bounds.lower);
        self.text(" to ").bound("min ", &header.bounds.upper);
        if header.bounds.step != 1 {
            self.text(&format!(" step {}", header.bounds.step));
        }
        if !header.carried.is_empty() {
            self.text(" iter_args(")
                .separated(&header.carried, |this, carried| {
                    this.piece(Piece::Def(carried.argument))
                        .text(" = ")
                        .values(&[carried.initial]);
                });
            self.text(") -> (").carried_types(&header.carried).text(")");
        }
    }
}

/// Brings an affine operation's text up to date with its kind.
pub(crate) fn respell(op: &mut Op, tables: &mut Tables) {
    let mut speller = Speller::new(tables);
    match &op.kind {
        Kind::For(header) => speller.loop_header(header),
        Kind::If(conditions) => speller.text("affine.if ").set(conditions),
        Kind::Apply(expr) => speller
            .text("affine.apply ")
            .map(std::slice::from_ref(expr)),
        Kind::Access(subscript) => {
            let is_vector = subscript.lanes.is_some();
            speller.text(if is_vector {
                "affine.vector_"
            } else {
                "affine."
            });
            match subscript.stored {
                Some(stored) => speller.text("store ").values(&[stored]).text(", "),
                None => speller.text("load "),
            };
            speller.values(&[subscript.memref]).text("[").separated(
                &subscript.indices,
                |this, index| {
                    this.expr(index, &Naming::Inline);
                },
            );
            speller.text("]");
        }
        _ => return,
    }
    replace_head(op, speller.finish());
}

pub(crate) fn replace_head(op: &mut Op, head: Vec<Piece>) {
    let old_length = std::mem::replace(&mut op.head, head.len());
    op.pieces.splice(..old_length, head);
}

pub(crate) fn type_text(memref_type: &MemrefType) -> String {
    let size = |size: &Option<i64>| size.map_or("?x".to_owned(), |size| format!("{size}x"));
    format!(
        "memref<{}{}>",
        memref_type.shape.iter().map(size).collect::<String>(),
        memref_type.rest
    )
}

/// Changes the memref type written after the colon.
pub(crate) fn retype(op: &mut Op, new_type: &Arc<MemrefType>, tables: &mut Tables) {
    let Some((old, _)) = op.memref_type else {
        return;
    };
    let new = tables.intern(&type_text(new_type));
    for index in op.head..op.pieces.len() {
        if let Piece::Text(Span { start, end }) = op.pieces[index]
            && start <= old.start
            && old.end <= end
        {
            let parts = [
                Span {
                    start,
                    end: old.start,
                },
                new,
                Span {
                    start: old.end,
                    end,
                },
            ];
            op.pieces.splice(index..=index, parts.map(Piece::Text));
            break;
        }
    }
    op.memref_type = Some((new, Arc::clone(new_type)));
}
