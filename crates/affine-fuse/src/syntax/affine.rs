//! Affine expressions, maps and sets, read straight into expressions over their operands.

use super::cursor::{Cursor, Failure, PARENTHESES, Reading, SQUARE};
use super::lexer::TokenKind;
use super::scope::Scope;
use crate::expr::{Condition, Expr, Operator};
use crate::value::Value;

const MAX_PARENTHESES: usize = 64;

/// Reads a name in an expression: an SSA value, or a map's dimension or symbol.
type Leaf<'l> = dyn FnMut(&mut Cursor) -> Reading<Expr> + 'l;

fn checked(expr: Option<Expr>) -> Reading<Expr> {
    expr.ok_or(Failure::TooComplex)
}

fn sum(cursor: &mut Cursor, leaf: &mut Leaf, depth: usize) -> Reading<Expr> {
    let mut total = product(cursor, leaf, depth)?;
    loop {
        let sign = match cursor.peek() {
            "+" => 1,
            "-" => -1,
            _ => return Ok(total),
        };
        cursor.at += 1;
        total = checked(total.add_scaled(&product(cursor, leaf, depth)?, sign))?;
    }
}

fn product(cursor: &mut Cursor, leaf: &mut Leaf, depth: usize) -> Reading<Expr> {
    let mut total = factor(cursor, leaf, depth)?;
    loop {
        let operator = match cursor.peek() {
            "*" => Operator::Mul,
            "floordiv" => Operator::FloorDiv,
            "ceildiv" => Operator::CeilDiv,
            "mod" => Operator::Mod,
            _ => return Ok(total),
        };
        cursor.at += 1;
        total = checked(total.combine(operator, &factor(cursor, leaf, depth)?))?;
    }
}

fn factor(cursor: &mut Cursor, leaf: &mut Leaf, depth: usize) -> Reading<Expr> {
    if depth > MAX_PARENTHESES {
        Err(Failure::TooComplex)
    } else if cursor.eat("-") {
        checked(factor(cursor, leaf, depth + 1)?.scale(-1))
    } else if cursor.eat("(") {
        let inner = sum(cursor, leaf, depth + 1)?;
        cursor.expect(")")?;
        Ok(inner)
    } else if cursor.kind() == TokenKind::Number {
        Ok(Expr::constant(cursor.integer()?))
    } else {
        leaf(cursor)
    }
}

fn operand(cursor: &mut Cursor, scope: &mut Scope, is_symbol: bool) -> Reading<Expr> {
    Ok(meaning_of(scope.value(cursor)?, scope, is_symbol))
}

fn meaning_of(value: Value, scope: &mut Scope, is_symbol: bool) -> Expr {
    let expr = scope.expr_of(value);
    if is_symbol {
        expr.for_each_value(&mut |value| scope.tables.info_mut(value).is_symbol = true);
    }
    expr
}

/// `[%i + 1, symbol(%n)]`
pub(super) fn subscripts(cursor: &mut Cursor, scope: &mut Scope) -> Reading<Vec<Expr>> {
    let mut leaf = |cursor: &mut Cursor| {
        if !cursor.eat("symbol") {
            return operand(cursor, scope, false);
        }
        cursor.expect("(")?;
        let symbol = operand(cursor, scope, true)?;
        cursor.expect(")")?;
        Ok(symbol)
    };
    cursor.list(SQUARE, |cursor| sum(cursor, &mut leaf, 0))
}

/// A map or set with its operands: a cursor after its variables, and what each one stands for.
struct Application<'t> {
    body: Cursor<'t>,
    bindings: Vec<(&'t str, Expr)>,
}

impl<'t> Application<'t> {
    /// A cursor just inside the map or set that is written, or named, at `cursor`.
    fn open(cursor: Cursor<'t>, scope: &Scope, keyword: &str) -> Reading<Cursor<'t>> {
        let mut body = scope.follow_alias(cursor);
        if body.kind() == TokenKind::Alias {
            return Err(cursor.error(format!(
                "`{}` is not defined; define it above its first use",
                body.peek()
            )));
        }
        if !body.eat(keyword) {
            return Err(cursor.expected(&format!("an `{keyword}`")));
        }
        body.expect("<")?;
        Ok(body)
    }

    /// As in the generic form, where one list holds the dimensions and then the symbols.
    fn with_operands(
        start: Cursor<'t>,
        operands: &[Value],
        scope: &mut Scope,
        keyword: &str,
    ) -> Reading<Self> {
        let mut body = Self::open(start, scope, keyword)?;
        let mut names = body.list(PARENTHESES, variable)?;
        let dimensions = names.len();
        if body.peek() == "[" {
            names.extend(body.list(SQUARE, variable)?);
        }
        let (wanted, given) = (names.len(), operands.len());
        if wanted != given {
            return Err(start.error(format!(
                "this `{keyword}` takes {wanted} operands, but is given {given}"
            )));
        }
        let bind = |(index, name)| {
            (
                name,
                meaning_of(operands[index], scope, index >= dimensions),
            )
        };
        let bindings = names.into_iter().enumerate().map(bind).collect();
        Ok(Self { body, bindings })
    }

    fn read(cursor: &mut Cursor<'t>, scope: &mut Scope, keyword: &str) -> Reading<Self> {
        let start = *cursor;
        let mut body = Self::open(start, scope, keyword)?;
        cursor.eat(keyword);
        cursor.skip();
        let mut bindings = Vec::new();
        for (brackets, what) in [(PARENTHESES, "dimension"), (SQUARE, "symbol")] {
            let is_symbol = brackets == SQUARE;
            let (mut names, mut operands) = (Vec::new(), Vec::new());
            if !is_symbol || body.peek() == "[" {
                names = body.list(brackets, variable)?;
            }
            if !is_symbol || cursor.peek() == "[" {
                operands = cursor.list(brackets, |cursor| operand(cursor, scope, is_symbol))?;
            }
            if names.len() != operands.len() {
                let (wanted, given) = (names.len(), operands.len());
                return Err(start.error(format!(
                    "this `{keyword}` takes {wanted} {what} operands, but is given {given}"
                )));
            }
            bindings.extend(names.into_iter().zip(operands));
        }
        Ok(Self { body, bindings })
    }

    fn expr(&self, cursor: &mut Cursor) -> Reading<Expr> {
        let mut leaf = |cursor: &mut Cursor| {
            let binding = self
                .bindings
                .iter()
                .find(|(name, _)| *name == cursor.peek());
            let (_, expr) = binding
                .ok_or_else(|| cursor.expected("a number, or a declared dimension or symbol"))?;
            cursor.at += 1;
            Ok(expr.clone())
        };
        sum(cursor, &mut leaf, 0)
    }
}

fn variable<'t>(cursor: &mut Cursor<'t>) -> Reading<&'t str> {
    if cursor.kind() != TokenKind::Word {
        return Err(cursor.expected("a name such as `d0`"));
    }
    let name = cursor.peek();
    cursor.at += 1;
    Ok(name)
}

/// `#map(%i)[%n]`, or the same with the map written out. It has at least one result.
pub(super) fn applied_map(cursor: &mut Cursor, scope: &mut Scope) -> Reading<Vec<Expr>> {
    let map = Application::read(cursor, scope, "affine_map")?;
    let results = results(&map)?;
    if results.is_empty() {
        return Err(map.body.error("this map needs at least one result"));
    }
    Ok(results)
}

/// The results of the map at `cursor`, given its operands.
pub(super) fn map_of(cursor: Cursor, operands: &[Value], scope: &mut Scope) -> Reading<Vec<Expr>> {
    results(&Application::with_operands(
        cursor,
        operands,
        scope,
        "affine_map",
    )?)
}

fn results(map: &Application) -> Reading<Vec<Expr>> {
    let mut body = map.body;
    body.expect("->")?;
    body.list(PARENTHESES, |cursor| map.expr(cursor))
}

/// The conditions of the set at `cursor`, given its operands.
pub(super) fn set_of(
    cursor: Cursor,
    operands: &[Value],
    scope: &mut Scope,
) -> Reading<Vec<Condition>> {
    conditions(&Application::with_operands(
        cursor,
        operands,
        scope,
        "affine_set",
    )?)
}

/// `#set(%i)[%n]`, or the same with the set written out.
pub(super) fn applied_set(cursor: &mut Cursor, scope: &mut Scope) -> Reading<Vec<Condition>> {
    conditions(&Application::read(cursor, scope, "affine_set")?)
}

fn conditions(set: &Application) -> Reading<Vec<Condition>> {
    let mut body = set.body;
    body.expect(":")?;
    body.list(PARENTHESES, |cursor| {
        let left = set.expr(cursor)?;
        let comparison = cursor.peek();
        if !matches!(comparison, ">" | "<" | "=") {
            return Err(cursor.expected("`>=`, `<=` or `==`"));
        }
        cursor.at += 1;
        cursor.expect("=")?;
        let right = set.expr(cursor)?;
        let expr = checked(if comparison == "<" {
            right.sub(&left)
        } else {
            left.sub(&right)
        })?;
        Ok(Condition {
            expr,
            is_equality: comparison == "=",
        })
    })
}

/// A loop bound. `keyword` is `max` for a lower bound and `min` for an upper one.
pub(super) fn bound(cursor: &mut Cursor, scope: &mut Scope, keyword: &str) -> Reading<Vec<Expr>> {
    let has_keyword = cursor.eat(keyword);
    let start = *cursor;
    if cursor.kind() == TokenKind::Value {
        return Ok(vec![operand(cursor, scope, false)?]);
    }
    if cursor.kind() == TokenKind::Number || cursor.peek() == "-" {
        return Ok(vec![Expr::constant(cursor.integer()?)]);
    }
    if cursor.kind() != TokenKind::Alias && cursor.peek() != "affine_map" {
        return Err(cursor.expected("a loop bound (an integer, a value or a map)"));
    }
    let results = applied_map(cursor, scope)?;
    if results.len() > 1 && !has_keyword {
        return Err(start.error(format!(
            "a bound with several results needs `{keyword}` before it"
        )));
    }
    Ok(results)
}
